#include "queue/setback.h"

/* Connections that fail together must not come back together. */
#define MOST_JITTER 0.1

int64_t setback_suffer(Setback *setback, const char *cause, const int64_t *steps, size_t count,
                       int64_t at_least)
{
    g_free(setback->cause);
    setback->cause = g_strdup(cause);
    int64_t wait = MAX(steps[MIN(setback->failures, count - 1)], at_least);
    wait += (int64_t)((double)wait * g_random_double_range(0, MOST_JITTER));
    setback->failures++;
    setback->retry_at = g_get_monotonic_time() + wait;
    setback->retry_date = g_get_real_time() + wait;
    return wait;
}

void setback_retry_now(Setback *setback)
{
    setback->failures = 0;
    setback->retry_at = 0;
}

void setback_clear(Setback *setback)
{
    g_free(setback->cause);
    *setback = (Setback){0};
}

bool setback_wait(Setback *setback)
{
    if (g_get_monotonic_time() >= setback->retry_at)
        setback->retry_at = 0;
    return setback->retry_at != 0;
}
