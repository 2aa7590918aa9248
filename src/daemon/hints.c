#include "daemon/hints.h"

#include "config/settings.h"
#include "spool/reply_file.h"

static bool is_about_folder_itself(const WatchEvent *event)
{
    return event->name[0] == '\0';
}

static bool is_written_by_smm(const char *name)
{
    return g_str_has_prefix(name, "smm-") || g_str_has_prefix(name, "smm.log") ||
           g_str_has_prefix(name, "smm.trace") || g_str_equal(name, "smm.lock") ||
           g_str_equal(name, ".smm") || g_str_equal(name, REPLY_FILE_NAME);
}

static unsigned hints_beside_config(const WatchEvent *event)
{
    if (is_written_by_smm(event->name))
        return 0;
    return g_str_equal(event->name, "request") || g_str_equal(event->name, "requests")
               ? NUDGE_SCAN
               : NUDGE_SETTINGS;
}

static unsigned hints_in_requests(const WatchEvent *event, Arrivals *arrivals)
{
    if (event->name[0] == '.' || event->mask & IN_ISDIR)
        return 0;
    if (event->mask & IN_ATTRIB)
        return NUDGE_REQUESTS; /* it may have become readable */

    Arrival before = arrivals_look_up(arrivals, event->name);
    Arrival now = ARRIVAL_UNKNOWN;
    if (event->mask & IN_MODIFY)
        now = ARRIVAL_WRITING;
    else if (event->mask & IN_MOVED_TO ||
             (event->mask & IN_CLOSE_WRITE && before == ARRIVAL_RENAMED_IN))
        now = ARRIVAL_RENAMED_IN;
    arrivals_note(arrivals, event->name, now);

    /* Nearly every removal is smm's own. */
    bool removed = event->mask & (IN_DELETE | IN_MOVED_FROM);
    bool still_writing = now == ARRIVAL_WRITING && before == ARRIVAL_WRITING;
    return removed || still_writing ? 0 : NUDGE_REQUESTS;
}

bool hints_concern_search(const WatchEvent *event)
{
    return is_about_folder_itself(event) || event->mask & IN_ISDIR ||
           g_str_equal(event->name, SETTINGS_NAME);
}

unsigned hints_for_connection(const WatchEvent *event, Arrivals *arrivals)
{
    if (is_about_folder_itself(event))
        return NUDGE_SCAN;
    return event->kind == WATCH_REQUESTS ? hints_in_requests(event, arrivals)
                                         : hints_beside_config(event);
}
