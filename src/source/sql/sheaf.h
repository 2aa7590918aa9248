/* Some rows of a table with their children, all read at one moment. */
#pragma once

#include "database/row.h"
#include "source/sql/query.h"
#include "source/sql/run.h"

typedef struct {
    Row row; /* ROW_DELETE if it is gone, or fails the Filter */
    const char *key;
    bool is_within_overlap;
    bool is_too_fresh; /* for Read Delay */
} Found;

/* Starts zeroed. */
typedef struct {
    GArray *found;
    bool is_all; /* none was left out to keep it small */
    size_t bytes;
    Arena arena;
} Sheaf;

void sheaf_clear(Sheaf *sheaf);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sheaf, sheaf_clear)

/* The next rows of a copy, in order of their keys. */
bool sheaf_read_next(Sheaf *sheaf, const TableRun *table, size_t most, GError **error) MUST_CHECK;

/* One for each of the first few keys, in their order. */
bool sheaf_read_keys(Sheaf *sheaf, const TableRun *table, const char *const *keys, size_t count,
                     GError **error) MUST_CHECK;

/* Reads what query_select() asked for, and moves `*cells` past it. */
Tuple tuple_read(const Db *db, const GPtrArray *columns, const Cell **cells, Arena *arena);

/* Fails, saying how to mend that, if it holds NULL. */
bool check_key(Tuple key, GError **error) MUST_CHECK;

/* Adds the condition that t comes after the position's `after`, and the order and limit. */
void query_add_page(Query *query, const TableRun *table, size_t most);
