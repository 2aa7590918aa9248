/* A statement as it is put together. */
#pragma once

#include "database/schema.h"

typedef struct {
    Db *db;
    GString *text;
    GArray *values;
    Arena arena;
} Query;

Query query_start(Db *db);
void query_clear(Query *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)

void query_add(Query *query, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a ? for the value, which must outlive the query. */
void query_bind(Query *query, Cell value);

/* Adds each column for column_read(), with a comma before it. */
void query_select(Query *query, const char *alias, const GPtrArray *columns);

/* Adds the columns as they are, with commas between. */
void query_list(Query *query, const char *alias, const GPtrArray *columns);

/* Adds a table named w, of keys as key.h writes them: column1 is the index of each, and its cells
 * follow. There may be no more than query_most_keys(). */
bool query_add_keys(Query *query, const GPtrArray *columns, const char *const *keys, size_t count,
                    GError **error);
size_t query_most_keys(const Db *db, const GPtrArray *columns);

/* Adds the condition that these columns of t hold a key of w. */
void query_match_keys(Query *query, const GPtrArray *columns);

Sql query_sql(const Query *query);
