/* Sends a whole table in order of its keys, going on from where it was. */
#pragma once

#include "source/sql/run.h"

/* For STAGE_NEW and STAGE_COPYING. */
bool copy_table(TableRun *table, GError **error) MUST_CHECK;

/* For STAGE_SWEEPING: deletes the rows that were sent, and now fail the Filter. */
bool copy_sweep(TableRun *table, GError **error) MUST_CHECK;
