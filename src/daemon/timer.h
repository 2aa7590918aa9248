/* libevent's timers, on smm's clock. */
#pragma once

#include "util/clock.h"

#include <event2/event.h>
#include <glib.h>

/* Sets the timer for a monotonic time, or cancels it for NEVER. */
static inline void timer_set(struct event *timer, int64_t time)
{
    if (time == NEVER) {
        evtimer_del(timer);
        return;
    }
    int64_t wait = MAX(time - g_get_monotonic_time(), 0);
    evtimer_add(timer, (&(struct timeval){.tv_sec = wait / SECOND, .tv_usec = wait % SECOND}));
}
