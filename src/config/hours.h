/* The hours of the week in which a connection may send: Enable Time, less Blocked Times. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define HOURS_UNSET (-1)

enum {
    DAY_SECONDS = 24 * 3600,
    WEEK_DAYS = 7,
    EVERY_DAY = (1 << WEEK_DAYS) - 1,
};

/* A time without sending, as the clock on the wall shows it. */
typedef struct {
    unsigned days; /* on which it starts; bit 0 is Sunday */
    int start;     /* in seconds after midnight */
    int length;    /* in seconds, up to a week */
} Closure;

typedef struct {
    /* In seconds after local midnight; no limit if either is unset. An end before the start is on
     * the next day. */
    int start;
    int end;
    GArray *blocked; /* of Closure, or NULL */
} Hours;

/* `*steady_for` gets how long the answer will hold, daylight saving included, or NEVER. */
bool hours_include(Hours hours, int64_t real_time, int64_t *steady_for);
