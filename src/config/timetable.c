#include "config/timetable.h"

#include "config/values.h"
#include "util/clock.h"
#include "util/take.h"

#include <time.h>

static bool take_word(Span *text, const char *word)
{
    size_t length = strlen(word);
    if (text->length < length || g_ascii_strncasecmp(text->data, word, length) != 0)
        return false;
    *text = plain_text_trim(span_from(*text, length));
    return true;
}

bool timetable_parse(Span text, Timetable *timetable, GError **error)
{
    *timetable = (Timetable){0};
    bool valid;
    if (take_word(&text, "daily")) {
        take_word(&text, "at");
        valid = value_time_of_day(text, &timetable->daily_at, NULL);
    } else {
        take_word(&text, "every");
        valid =
            value_duration(text, &timetable->every, NULL) && timetable->every >= 100 * MILLISECOND;
    }
    return valid || fail(error, "must be such as \"every 30s\" or \"daily 05:00\", and no more "
                                "often than every 100ms");
}

int64_t timetable_next(Timetable timetable, int64_t last)
{
    if (timetable.every)
        return last + timetable.every;
    for (int days = 0;; days++) {
        struct tm day;
        localtime_r(&(time_t){last / SECOND}, &day);
        struct tm due = {.tm_year = day.tm_year,
                         .tm_mon = day.tm_mon,
                         .tm_mday = day.tm_mday + days,
                         .tm_hour = timetable.daily_at / 3600,
                         .tm_min = timetable.daily_at / 60 % 60,
                         .tm_sec = timetable.daily_at % 60,
                         .tm_isdst = -1};
        int64_t time = mktime(&due) * SECOND;
        if (time > last)
            return time;
    }
}
