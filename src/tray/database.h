/* The SQLite file behind a tray: its tables, and the few ways in which they are used. After any
 * failure, further calls do nothing, so a run of them needs one check at its end. One thread at a
 * time. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#include <stdint.h>

#define TRAY_PATH ".smm/tray"

typedef struct Database Database;
typedef struct sqlite3_stmt Rows;

/* Creates it if need be. All that it shows from then on is durable. */
Database *database_open(const char *folder, GError **error);
void database_close(Database *database);

/* Staff can write to the file, so nothing in it may run. */
struct sqlite3;
void database_distrust(struct sqlite3 *file);

/* Whether its name now leads to another file, or to none. */
bool database_has_moved(Database *database);

/* Every commit is synced: were one not, a later sync that failed could lose it from the middle of
 * the WAL, unknown to other processes. */
void database_begin(Database *database);

/* Commits the transaction, if there is one. If anything has failed, close the database. */
bool database_finish(Database *database, GError **error) MUST_CHECK;

/* Runs a statement, whose text must be a constant, up to its first row; NULL if it has none.
 * `types` has a letter for each value that follows: n for an int64_t, t for a string, s for a Span.
 * A NULL string or an empty Span is NULL. Values must last for as long as the rows are read. */
Rows *database_run(Database *database, const char *statement, const char *types, ...);
Rows *database_next(Database *database, Rows *rows);

/* For a bundle's content of over LARGE_CONTENT bytes, of which a statement would make a copy. The
 * first fills a zeroblob() of that size, and the second appends. */
#define LARGE_CONTENT 262144
void database_write_content(Database *database, uint64_t number, Span content);
void database_read_content(Database *database, uint64_t number, GString *out);

int64_t rows_number(Rows *rows, int column);
Span rows_bytes(Rows *rows, int column);

/* NULL if the column is. */
GString *rows_copy(Rows *rows, int column);
