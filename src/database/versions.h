/* The table smm_versions, in a database that rows are written to. For each key it has the newest
 * version, which outlasts a delete, and a fingerprint of the row as smm left it. */
#pragma once

#include "database/catalog_options.h"
#include "database/db.h"
#include "database/row.h"

/* For a source: whether a `Type: SQL` writes to this table, so that its rows must be claimed. Ask
 * before each batch, outside a transaction. Needs no right to write. */
bool versions_are_kept(Db *db, const char *table, bool *kept, GError **error);

/* A source leaves this much between two versions of a row, for sites that pass it on to raise it.
 */
#define VERSION_GAP 1000

typedef struct {
    const char *table;
    uint32_t peer; /* that the rows go to, or 0 */
    Relay relay;
    bool sent_unrecorded; /* the source has sent rows of the table without claiming them */
    bool sends_again;     /* by order, so the rows must be taken even where they have been before */
} Claimant;

/* For a source, just before it stores changes of such a table. A row that is still as smm wrote it
 * gets the version that it came with, and `is_echo[i]` is set if it need not go, as it came from
 * the peer. Any other is this site's own change: its version is raised above all that the row has
 * had, and recorded, so that an older change from elsewhere cannot overwrite it.
 *
 * A row that might go back to its sender unrecognised, or would go back with other children, could
 * overwrite a change there. Either is a set-up problem.
 *
 * It is a writing transaction of its own. So `db` must have none open, and on SQLite no other
 * connection may be reading: read a page of rows, end that transaction, and then claim them. */
bool versions_claim(Db *db, Claimant claimant, Row *rows, size_t count, bool *is_echo,
                    GError **error);
