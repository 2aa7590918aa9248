#include "util/clock.h"

#include <glib.h>
#include <stdlib.h>
#include <time.h>

ClockText clock_text(int64_t real_time)
{
    time_t seconds = (time_t)(real_time / SECOND);
    struct tm local = {0};
    localtime_r(&seconds, &local);

    ClockText result;
    size_t length = strftime(result.text, sizeof result.text, "%FT%T", &local);
    long minutes = labs(local.tm_gmtoff) / 60;
    g_snprintf(result.text + length, sizeof result.text - length, "%c%02ld:%02ld",
               local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
    return result;
}
