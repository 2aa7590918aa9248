/* Finds changes by `Changed Column`. Each scan reads the rows whose value is NULL or above a floor,
 * and sends those whose hash is new. The floor stays Overlap behind the database's clock, and a
 * margin of rows further still, for writers whose clocks are behind it. */
#pragma once

#include "source/sql/run.h"

/* Before a copy: whatever changes during it will be above them. */
bool scan_set_floors(TableRun *table, GError **error) MUST_CHECK;

bool scan_table(TableRun *table, GError **error) MUST_CHECK;
