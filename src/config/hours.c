#include "config/hours.h"

#include "util/clock.h"

#include <time.h>

bool hours_include(Hours hours, int64_t real_time, int64_t *steady_for)
{
    *steady_for = NEVER;
    if (hours.start == HOURS_UNSET || hours.end == HOURS_UNSET)
        return true;
    time_t seconds = (time_t)(real_time / SECOND);
    struct tm local = {0};
    localtime_r(&seconds, &local);
    int64_t now =
        local.tm_hour * HOUR + local.tm_min * MINUTE + local.tm_sec * SECOND + real_time % SECOND;

    int64_t start = hours.start * SECOND;
    int64_t end = hours.end * SECOND;
    int64_t length = end >= start ? end - start : end - start + DAY;
    int64_t since_start = (now - start + DAY) % DAY;
    bool inside = since_start < length;
    *steady_for = (inside ? length : DAY) - since_start;
    return inside;
}
