/* Tables and columns: what a database says of them, and their names and values in SQL. */
#pragma once

#include "database/db.h"
#include "util/arena.h"

typedef enum {
    COLUMN_OTHER,
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_FLOAT,
    COLUMN_BOOLEAN,
    COLUMN_BLOB,
} ColumnKind;

typedef struct {
    char *name;
    char *quoted;
    char *type; /* the database's name for it */
    ColumnKind kind;
    unsigned key_place; /* in the primary key, from 1; or 0 */
    bool generated;     /* computed by the database, and not to be written */
} Column;

typedef struct {
    char *name;   /* as it was asked for */
    char *quoted; /* for SQL; the same however the name was spelt */
    Column *columns;
    size_t count;
} Table;

/* `name` is TABLE or SCHEMA.TABLE; a part in double quotes may hold dots. A missing table is a
 * set-up problem, with the code VERDICT_SETUP_PROBLEM, that leaves the connection usable. */
Table *table_describe(Db *db, const char *name, GError **error);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* The column spelt so, or else in another letter case; or NULL. */
const Column *table_column(const Table *table, Span name);

/* One name, in double quotes. */
void sql_append_name(GString *sql, Span name);

/* Cuts a config's list of names at commas outside double quotes, and trims each. Quotes stay. */
GStrv sql_split_names(const char *list);

/* Whether two names of tables are the same but for letter case, quotes, or a schema that only one
 * of them gives. */
bool sql_names_agree(const char *a, const char *b);

/* The same for SCHEMA.TABLE, at dots. */
GStrv sql_split_path(const char *name);

/* A column's name from such a list, without its quotes. */
char *sql_unquote(const char *name);

/* Drivers round floats, and mistake text for blobs. So select a column by this expression, where
 * `alias` names its table or is NULL, and pass the cell that comes back through column_read(). The
 * result points into `raw` or `arena`, and may be bound again. Sort by the table's own column. */
void column_append_select(const Db *db, GString *sql, const char *alias, const Column *column);
Cell column_read(const Db *db, const Column *column, Cell raw, Arena *arena);
