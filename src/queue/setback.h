/* A problem that lasts until a later try succeeds, and when that try is due. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. Times are on the monotonic clock, so setting the date disturbs nothing. */
typedef struct {
    char *cause; /* NULL if all is well */
    bool needs_a_person;
    unsigned failures;
    int64_t retry_at;
    int64_t retry_date; /* the same on the real-time clock, to be shown */
} Setback;

/* Waits for the next of the `steps`, the last one repeating, but no less than `at_least`; and up to
 * a tenth more. Returns how long that is. */
int64_t setback_suffer(Setback *setback, const char *cause, const int64_t *steps, size_t count,
                       int64_t at_least);

/* Makes a try due now and starts the steps again; the cause stands until then. */
void setback_retry_now(Setback *setback);
void setback_clear(Setback *setback);

/* Whether the next try is still to come. Once it is not, `retry_at` is 0. */
bool setback_wait(Setback *setback);
