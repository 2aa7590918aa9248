#include "report/period.h"

#include "config/values.h"
#include "util/clock.h"

#include <time.h>

static bool read_day(const char *text, struct tm *day)
{
    bool yesterday = g_ascii_strcasecmp(text, "yesterday") == 0;
    if (yesterday || g_ascii_strcasecmp(text, "today") == 0) {
        time_t now = g_get_real_time() / SECOND;
        localtime_r(&now, day);
        day->tm_mday -= yesterday;
        return true;
    }
    /* With a short year, 1-2-27 could mean three different days. */
    const char *end = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", day) : NULL;
    return end && !*end &&
           g_date_valid_dmy((GDateDay)day->tm_mday, (GDateMonth)(day->tm_mon + 1),
                            (GDateYear)(day->tm_year + 1900));
}

/* A day stands for the midnight that starts it, or with `is_end` the one that ends it. */
static bool read_moment(const char *given, bool is_end, int64_t *moment, GError **error)
{
    g_autofree char *text = span_dup(span_trim(span_of(given)));
    struct tm day = {0};
    int64_t age = 0;
    *moment = 0;
    if (!*text)
        return true;
    if (read_day(text, &day)) {
        struct tm midnight = {.tm_year = day.tm_year,
                              .tm_mon = day.tm_mon,
                              .tm_mday = day.tm_mday + is_end,
                              .tm_isdst = -1};
        *moment = mktime(&midnight) * SECOND;
    } else if (value_duration(span_of(text), &age, NULL)) {
        *moment = g_get_real_time() - age;
    } else {
        g_autofree char *shown = text_printable(text);
        return fail(error,
                    "'%s' is not a date: write 2027-01-31, today, yesterday, or an age such as 7d",
                    shown);
    }
    *moment = MAX(*moment, 1);
    return true;
}

bool period_parse(Period *period, const char *since, const char *until, GError **error)
{
    if (!read_moment(since, false, &period->since, error) ||
        !read_moment(until, true, &period->until, error))
        return false;
    return !period->until || period->since < period->until ||
           fail(error, "the period ends before it begins: swap the dates");
}

bool period_holds(Period period, int64_t time)
{
    return time >= period.since && (!period.until || time < period.until);
}
