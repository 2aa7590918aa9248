/* The table smm_versions, in a database that rows are written to. For each key it has the newest
 * version, which outlasts a delete, and a fingerprint of the row as smm left it. */
#pragma once

#include "database/db.h"
#include "database/row.h"

/* For a source: whether a `Type: SQL` writes to this table, so that its rows must be claimed. Ask
 * on each run, outside a transaction. Needs no right to write. */
bool versions_are_kept(Db *db, const char *table, bool *kept, GError **error);

/* For a source, just before it stores changes of such a table. Sets `received[i]` if that row, with
 * its children, is still as smm wrote it, and gives it the version that it came with: to send it
 * back would be an echo. Any other is this site's own change: its version is raised above all that
 * the row has had, and recorded, so that an older change from elsewhere cannot overwrite it.
 *
 * It is a writing transaction of its own. So `db` must have none open, and on SQLite no other
 * connection may be reading: read a page of rows, end that transaction, and then claim them. */
bool versions_claim(Db *db, const char *table, Row *rows, size_t count, bool *received,
                    GError **error);
