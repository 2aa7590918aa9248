#include "queue/duty.h"

#include "util/clock.h"

bool duty_review(Duty *duty, const Settings *settings, Log *log)
{
    int64_t now = g_get_real_time();
    int64_t steady_for = NEVER;
    bool in_hours = !settings || hours_include(settings->hours, now, &steady_for);
    bool was_off = duty->off;
    duty->off = duty->paused || !in_hours;
    duty->changes_at = steady_for == NEVER ? 0 : g_get_monotonic_time() + steady_for;

    if (duty->paused && !duty->was_paused)
        log_line(log, "paused; files are backed up, but nothing is sent until 'smm resume'");
    else if (!duty->paused && !in_hours && (!was_off || duty->was_paused))
        log_line(log, "outside the sending window; sending starts at %s",
                 clock_text(now + steady_for + SECOND / 2).text);
    else if (was_off && !duty->off)
        log_line(log, duty->was_paused ? "resumed" : "the sending window is open");
    duty->was_paused = duty->paused;
    return was_off && !duty->off;
}
