/* A connection to a database, through unixODBC, for one thread at a time.
 *
 * The code of every GError here is a Verdict: VERDICT_REJECTED if a value is at fault, else
 * VERDICT_TRY_LATER or VERDICT_SETUP_PROBLEM. Its message holds no value and no secret, so it may
 * be logged. After any failure but a rejection, close the connection and open another. */
#pragma once

#include "database/cell.h"
#include "format/outcome.h"
#include "util/error.h"

#include <stdatomic.h>

typedef struct Db Db;
typedef struct Dialect Dialect;

typedef struct {
    const char *connection; /* an ODBC connection string: a secret */
    const char *folder;     /* where a relative SQLite path starts */
    int64_t timeout;        /* for connecting, and for each statement or page of results */

    /* May be NULL. Once set, any call gives up within a second. Must outlive the connection. */
    const atomic_bool *cancelled;

    /* If not NULL, called while the database works: time that would otherwise be idle. */
    void (*meanwhile)(void *data);
    void *data;
} DbOptions;

/* Whether a connection string can be used, without connecting. The error is a predicate. */
bool db_check(const char *connection, GError **error);

/* Words that are the same for two connection strings only if they lead to one database. They hold
 * no secret. */
char *db_place(const char *connection, const char *folder);

/* Never creates a database. */
Db *db_open(const DbOptions *options, GError **error);

/* Rolls back what is not committed. Free its DbRows first. */
void db_close(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)

const Dialect *db_dialect(const Db *db);

/* The database's own words for the last failure. They quote values, so they may go into a rejected
 * file, but never into the log. */
const char *db_words(const Db *db);
void db_forget_words(Db *db);

/* Outside a transaction, each statement is one. */
typedef enum {
    DB_READ,  /* all that it reads is of one moment */
    DB_WRITE, /* each statement sees what was committed before it */
} DbIntent;

bool db_begin(Db *db, DbIntent intent, GError **error);
bool db_commit(Db *db, GError **error);

/* Needed after any failure in a transaction, that of the commit included. Keeps db_words(). */
void db_rollback(Db *db);

/* One statement, with a value for each ? in it. Statements are prepared once, and kept by text. */
typedef struct {
    const char *text;
    const Cell *values;
    size_t count;
} Sql;

/* `changed`, if not NULL, is set to the number of rows that it inserted, updated or deleted. */
bool db_run(Db *db, Sql sql, int64_t *changed, GError **error);

typedef struct DbRows DbRows;

/* For a small result, which is read whole. */
DbRows *db_query(Db *db, Sql sql, GError **error);

/* For a result of any size, which is read about a megabyte at a time. Needs a transaction, and must
 * be freed before that ends. Other statements may run meanwhile, but no second stream. */
DbRows *db_stream(Db *db, Sql sql, GError **error);

/* Sets `*cells` to the next row, or to NULL at the end. They last until the next call, and each is
 * CELL_TEXT or CELL_NULL: schema.h has the way to read a column's exact value. Only a stream can
 * fail. */
bool db_next(DbRows *rows, const Cell **cells, GError **error);

void db_rows_free(DbRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DbRows, db_rows_free)

/* As fail(), with a verdict for the code. */
bool db_fail(GError **error, Verdict verdict, const char *format, ...) G_GNUC_PRINTF(3, 4);
