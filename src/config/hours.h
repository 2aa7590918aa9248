/* The hours of the day in which a connection may send. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HOURS_UNSET (-1)

/* In seconds after local midnight. An end before the start is on the next day. */
typedef struct {
    int start;
    int end;
} Hours;

/* Always true if either is unset. `*steady_for` gets how long the answer will hold if the clock
 * runs evenly, or NEVER. */
bool hours_include(Hours hours, int64_t real_time, int64_t *steady_for);
