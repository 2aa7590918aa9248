/* Finds changes in an `Audit Table`. Its rows name keys, whose rows are then read as they are. Each
 * is marked by its own id, never by a range, so the order of commits does not matter. */
#pragma once

#include "source/sql/run.h"
#include "util/clock.h"

/* For how long consumed rows are kept, for `smm sync --since`. */
#define AUDIT_KEPT_FOR (7 * DAY)

/* With `before_copy`, only deletes are sent. */
bool audit_consume(TableRun *table, Turn turn, bool before_copy, GError **error) MUST_CHECK;

/* Has what was consumed since then sent again. */
bool audit_rewind(const TableRun *table, const char *since, GError **error) MUST_CHECK;

/* Fails unless the audit table is there, and triggers that fill it. */
bool audit_check(Db *db, const Layout *layout, GError **error) MUST_CHECK;
