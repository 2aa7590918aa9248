/* A stretch of time, as people give it. */
#pragma once

#include "util/error.h"

#include <stdint.h>

/* On the real-time clock. Zeroed, it is all time. */
typedef struct {
    int64_t since; /* or 0 */
    int64_t until; /* the first moment after it, or 0 */
} Period;

/* Each is NULL, empty, 2027-01-31, today, yesterday, or an age such as 7d or 12h. Days are local,
 * and both count whole. */
bool period_parse(Period *period, const char *since, const char *until, GError **error) MUST_CHECK;

bool period_holds(Period period, int64_t time);
