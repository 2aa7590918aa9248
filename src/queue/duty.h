/* Whether a connection is meant to be sending: it is not paused, and its hours allow it. */
#pragma once

#include "config/settings.h"

/* Starts zeroed. */
typedef struct {
    bool paused; /* the caller's to set */
    bool off;
    int64_t changes_at; /* on the monotonic clock, or 0 */
    bool was_paused;
    int64_t opens_at; /* what the log has said, on the real-time clock, or 0 */
} Duty;

/* Logs a change. Returns whether it has just come on duty. `settings` may be NULL. */
bool duty_review(Duty *duty, const Settings *settings, Log *log);
