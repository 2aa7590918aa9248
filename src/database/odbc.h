/* The calls into unixODBC, for db.c. Any of them may block for as long as the driver likes. */
#pragma once

#include "database/db.h"
#include "util/arena.h"

typedef struct Odbc Odbc;

/* What a driver says of a failure. */
typedef struct {
    char state[6];
    int native;
    char words[1024];
} Diagnosis;

/* Some rows of a result. */
typedef struct {
    Arena arena;
    GArray *cells;
    size_t width;
    size_t bytes;
    bool is_last;
    int64_t changed;
} Page;

/* False, with a predicate, in a build without unixODBC. */
bool odbc_is_built_in(GError **error);

/* An attribute of a data source in odbc.ini, or of a driver in odbcinst.ini; empty if unset. */
char *odbc_look_up(const char *file, const char *section, const char *attribute);

/* With `typed`, numbers and booleans are bound as such; otherwise the database reads their text. */
Odbc *odbc_connect(const char *connection, int64_t timeout, bool typed, Diagnosis *why);
void odbc_close(Odbc *odbc);

/* Runs a statement and reads all of its result. */
bool odbc_run(Odbc *odbc, Sql sql, Page *page, Diagnosis *why);

/* Reads rows until the page has `bytes`: of a new statement, or with NULL of the same one. */
bool odbc_stream(Odbc *odbc, const char *text, size_t bytes, Page *page, Diagnosis *why);
void odbc_end_stream(Odbc *odbc);
