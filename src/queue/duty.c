#include "queue/duty.h"

#include "util/clock.h"

static const char *cause_of_closure(Hours hours, int64_t now)
{
    int64_t steady_for;
    hours.blocked = NULL;
    return hours_include(hours, now, &steady_for) ? "within Blocked Times"
                                                  : "outside the sending window";
}

bool duty_review(Duty *duty, const Settings *settings, Log *log)
{
    int64_t now = g_get_real_time();
    int64_t steady_for = NEVER;
    bool in_hours = !settings || hours_include(settings->hours, now, &steady_for);
    bool was_off = duty->off;
    duty->off = duty->paused || !in_hours;
    duty->changes_at = steady_for == NEVER ? 0 : g_get_monotonic_time() + steady_for;
    int64_t opens_at = duty->paused || in_hours || steady_for == NEVER ? 0 : now + steady_for;

    if (duty->paused && !duty->was_paused)
        log_line(log, "paused; files are backed up, but nothing is sent until 'smm resume'");
    else if (opens_at && opens_at != duty->opens_at)
        log_line(log, "%s; sending starts at %s", cause_of_closure(settings->hours, now),
                 clock_text(opens_at).text);
    else if (was_off && !duty->off)
        log_line(log, duty->was_paused ? "resumed" : "the sending window is open");
    duty->was_paused = duty->paused;
    duty->opens_at = opens_at;
    return was_off && !duty->off;
}
