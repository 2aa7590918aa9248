#include "spool/calendar.h"

#include "util/clock.h"
#include "util/fs.h"

#include <fcntl.h>
#include <inttypes.h>

#define CALENDAR_NAME "pruned"

/* Long enough for a monthly run from cron. */
#define LONGEST_BELIEVED_GAP (35 * DAY)

/* Four numbers of a fixed width, so that one write replaces them all. */
enum {
    NUMBERS = 4,
    WIDTH = 19,
};

Calendar calendar_read(const Spool *spool)
{
    char text[NUMBERS * (WIDTH + 1) + 1] = "";
    AUTO_CLOSE int fd = fs_open(spool_place(spool, PLACE_STATE), CALENDAR_NAME, O_RDONLY);
    if (fd < 0 || fs_read_at(fd, text, sizeof text - 1, 0) != sizeof text - 1)
        return (Calendar){0};
    int64_t numbers[NUMBERS];
    char *at = text;
    for (int i = 0; i < NUMBERS; i++) {
        int64_t number = g_ascii_strtoll(at, &at, 10);
        numbers[i] = CLAMP(number, 0, NEVER / 4);
    }
    return (Calendar){numbers[0], numbers[1], numbers[2], numbers[3]};
}

void calendar_write(const Calendar *calendar, const Spool *spool)
{
    const int64_t numbers[NUMBERS] = {calendar->round_at, calendar->leapt_at, calendar->doubted,
                                      calendar->files_seen};
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < NUMBERS; i++)
        g_string_append_printf(text, "%*" PRId64 "\n", WIDTH, numbers[i]);
    AUTO_CLOSE int fd =
        fs_open_or_create(spool_place(spool, PLACE_STATE), CALENDAR_NAME, spool->folder.group);
    if (fd >= 0)
        fs_write_at(fd, span_of_string(text), 0);
}

int64_t calendar_advance(Calendar *calendar, int64_t now, int64_t keep, Log *log)
{
    int64_t gap = calendar->round_at ? now - calendar->round_at : 0;
    calendar->round_at = now;
    if (gap > LONGEST_BELIEVED_GAP) {
        log_line(log,
                 "warning: by the clock, %" PRId64 " days have passed since Keep was last applied; "
                 "in case the clock is wrong, they do not count towards the age of files",
                 gap / DAY);
        calendar->doubted += gap;
        calendar->leapt_at = now;
    } else if (gap < 0) {
        calendar->doubted = MAX(calendar->doubted + gap, 0);
        calendar->leapt_at = MAX(calendar->leapt_at + gap, 0);
    }
    /* By then, all that is from before the leap is old by either clock. */
    if (now - calendar->leapt_at >= keep)
        calendar->doubted = 0;
    return now - calendar->doubted - keep;
}
