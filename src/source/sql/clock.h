/* The database's clock, and times as a column holds them. */
#pragma once

#include "database/schema.h"

typedef struct {
    int64_t now;
    int64_t zone;    /* what its local time is ahead of UTC */
    int64_t read_at; /* on the monotonic clock */
} DbClock;

bool db_clock_read(Db *db, DbClock *clock, GError **error) MUST_CHECK;

/* As 2027-01-31 14:05:09.000000 in UTC, with `ending` after it. */
Cell time_as_cell(int64_t time, const char *ending, Arena *arena);

/* Sets `*cell` to a value that the column cannot have been given after `time`, in the terms of
 * `sample`; or to NULL if it is a counter. False if the sample is neither a time nor a number. */
bool time_like(Cell sample, const Column *column, DbClock clock, int64_t time, Cell *cell,
               Arena *arena);

/* For two values of which the second came from time_like(). */
bool time_is_after(Cell value, Cell other, const Column *column);

/* Whether the value is a time within the last `span`, whether it is in UTC or local. */
bool time_is_recent(Cell value, DbClock clock, int64_t span);
