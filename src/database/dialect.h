/* The dialect table: all that differs between databases. */
#pragma once

#include "database/schema.h"

/* How to know a failure, and what it means. The first row that fits counts. */
typedef struct {
    const char *state; /* the start of its SQLSTATE, or NULL */
    int native;        /* the driver's number, or 0 */
    const char *words; /* found in its text, or NULL */
    Verdict verdict;
    const char *sentence; /* NULL ends the list */
} Symptom;

/* Values for several rows, one row after another. */
typedef struct {
    const Column *const *columns;
    size_t width;
    const Cell *cells;
    size_t height;
} Grid;

struct Dialect {
    const char *name;           /* "PostgreSQL" or "SQLite" */
    const char *const *drivers; /* parts of the names of its drivers, in lower case */
    bool is_file;               /* its attribute Database is a path */

    /* Attributes of the connection string that smm relies on, and ones that a person may change. */
    const char *forced;
    const char *defaults;

    /* Run on connecting, with the milliseconds for a statement, and for a wait for a lock. */
    const char *setup;
    const char *begin[2]; /* by DbIntent */
    const Symptom *symptoms;

    /* For a stream by DECLARE and FETCH. Drivers spend far more on a cell than on its bytes, so
     * each row comes as one, which this takes apart in place. If it is NULL, the driver streams,
     * but only with no bound values. */
    void (*unpack)(char *row, GArray *cells);

    /* From a schema, which may be NULL, and a table: for each column its name, type, place in the
     * key, whether it is generated, and the table's name for SQL. */
    const char *describe;
    ColumnKind (*kind_of)(const char *type);

    const char *select; /* with @ for the column */
    Cell (*read)(const Column *column, Cell raw, Arena *arena);

    /* Appends a query that gives the grid's rows as column1, column2…, and its values to bind.
     * Rejects a value that would not arrive intact. */
    bool (*append_grid)(const Grid *grid, GString *sql, GArray *values, Arena *arena,
                        GError **error);
    size_t most_cells; /* in one grid */

    /* With several columns before IN, it may use only the first of them to search an index. */
    bool deletes_singly;

    /* Gives the milliseconds since 1970, and the seconds that local time is ahead of UTC. */
    const char *clock;

    const char *blob_type;
    const char *insert_option; /* lets an insert set columns that number themselves */

    /* A column of the table t that says which transaction wrote a row, and a query for this
     * transaction's value of it. NULL if there is none. */
    const char *writer_column;
    const char *writer_query;
};

extern const Dialect postgresql_dialect;
extern const Dialect sqlite_dialect;
