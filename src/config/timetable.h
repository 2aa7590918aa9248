/* The `Schedule` of a source that polls. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#include <stdint.h>

typedef struct {
    int64_t every; /* 0 if it is daily */
    int daily_at;  /* in seconds after local midnight */
} Timetable;

/* Such as "every 30s" or "daily 05:00". The error is a predicate. */
bool timetable_parse(Span text, Timetable *timetable, GError **error);

/* When the run after one that began at `last` is due. Both are on the real-time clock. */
int64_t timetable_next(Timetable timetable, int64_t last);
