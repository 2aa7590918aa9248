#include "config/hours.h"

#include "util/clock.h"

#include <time.h>

enum {
    WEEK_SECONDS = WEEK_DAYS * DAY_SECONDS,

    /* Daylight saving can skip the only open hour of one week. */
    HORIZON = 2 * WEEK_SECONDS,
};

/* How things stand at one second. */
typedef struct {
    bool open;
    int to_next_edge; /* of any closure, unless the zone's offset changes first */
    long offset;
} Moment;

static void apply(Closure closure, int second_of_week, Moment *moment)
{
    for (int day = 0; day < WEEK_DAYS; day++) {
        if (!(closure.days & (1U << day)))
            continue;
        int start = day * DAY_SECONDS + closure.start;
        int since_start = (second_of_week - start + WEEK_SECONDS) % WEEK_SECONDS;
        bool inside = since_start < closure.length;
        int to_edge = (inside ? closure.length : WEEK_SECONDS) - since_start;
        moment->open &= !inside;
        moment->to_next_edge = MIN(moment->to_next_edge, to_edge);
    }
}

static bool has_window(Hours hours)
{
    return hours.start != HOURS_UNSET && hours.end != HOURS_UNSET;
}

static Moment moment_at(Hours hours, time_t time)
{
    struct tm local = {0};
    localtime_r(&time, &local);
    int second =
        local.tm_wday * DAY_SECONDS + (local.tm_hour * 60 + local.tm_min) * 60 + local.tm_sec;
    Moment moment = {true, WEEK_SECONDS, local.tm_gmtoff};
    if (has_window(hours)) {
        int open_for = hours.end - hours.start + (hours.end < hours.start ? DAY_SECONDS : 0);
        apply((Closure){EVERY_DAY, hours.end, DAY_SECONDS - open_for}, second, &moment);
    }
    for (unsigned i = 0; hours.blocked && i < hours.blocked->len; i++)
        apply(g_array_index(hours.blocked, Closure, i), second, &moment);
    return moment;
}

/* The next edge, or the change of offset that comes before it. */
static time_t next_turn(Hours hours, time_t time, Moment moment)
{
    time_t turn = time + moment.to_next_edge;
    if (moment_at(hours, turn).offset == moment.offset)
        return turn;
    while (turn - time > 1) {
        time_t middle = time + (turn - time) / 2;
        *(moment_at(hours, middle).offset == moment.offset ? &time : &turn) = middle;
    }
    return turn;
}

bool hours_include(Hours hours, int64_t real_time, int64_t *steady_for)
{
    *steady_for = NEVER;
    if (!has_window(hours) && !hours.blocked)
        return true;
    time_t now = (time_t)(real_time / SECOND);
    time_t time = now;
    Moment moment = moment_at(hours, now);
    bool open = moment.open;
    while (moment.open == open && time - now < HORIZON) {
        time = next_turn(hours, time, moment);
        moment = moment_at(hours, time);
    }
    if (moment.open != open)
        *steady_for = time * SECOND - real_time;
    return open;
}
