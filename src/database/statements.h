/* Statements on many rows of one shape. Errors are as in db.h. */
#pragma once

#include "database/catalog.h"

typedef enum {
    STATEMENT_INSERT,
    STATEMENT_INSERT_MISSING, /* leaves out those whose key is there */
    STATEMENT_UPDATE,
    STATEMENT_DELETE, /* all that have the key */
} StatementKind;

/* Adds the number of rows that it changed to `*changed`. Rows of several shapes may be mixed, at
 * the cost of a statement for each run. */
bool statement_run(Db *db, StatementKind kind, const Values *rows, size_t count, int64_t *changed,
                   GError **error);

/* Calls `found` for each of the table's rows that has the key of `rows[index]`, with what the
 * expressions in `select` give. They call the table t. All of `rows` have one shape. */
typedef void StatementFound(void *data, size_t index, const Cell *cells);
bool statement_find(Db *db, const char *select, const Values *rows, size_t count,
                    StatementFound *found, void *data, GError **error);
