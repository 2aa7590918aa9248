#include "spool/marker.h"

#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define REFRESH_INTERVAL (25 * SECOND)

static const char *const names[STATUS_COUNT] = {
    [STATUS_UNMARKED] = "", /* no rename finds it */
    [STATUS_STARTING] = "smm-is-starting",
    [STATUS_LOOKING] = "smm-is-looking",
    [STATUS_PREPARING] = "smm-is-preparing",
    [STATUS_SENDING] = "smm-is-sending",
    [STATUS_WAITING] = "smm-is-waiting",
    [STATUS_DISABLED] = "smm-is-disabled",
    [STATUS_STOPPED] = "smm-is-stopped",
    [STATUS_PROBLEM] = "smm-has-problem",
    [STATUS_SETUP_PROBLEM] = "smm-has-setup-problem",
};

const char *marker_name(Status status)
{
    return names[status];
}

const char *status_name(Status status)
{
    return status == STATUS_UNMARKED ? "new" : strchr(names[status] + strlen("smm-"), '-') + 1;
}

/* Renaming keeps exactly one marker at all times, and works on a full disk. */
static bool rename_marker(const Folder *folder, Status from, Status to)
{
    return renameat(folder->fd, names[from], folder->fd, names[to]) == 0 &&
           utimensat(folder->fd, names[to], NULL, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool replace_any_markers(const Folder *folder, Status status)
{
    for (Status other = STATUS_STARTING; other < STATUS_COUNT; other++)
        if (other != status && !rename_marker(folder, other, status) && errno != ENOENT &&
            !fs_remove(folder->fd, names[other]))
            return false;

    Stamp stamp;
    if (stamp_at(folder->fd, names[status], &stamp) && S_ISREG(stamp.mode) && stamp.size == 0 &&
        rename_marker(folder, status, status))
        return true;
    fs_remove(folder->fd, names[status]);
    AUTO_CLOSE int fd = fs_create(folder->fd, names[status], folder->group);
    return fd >= 0;
}

void marker_show(Marker *marker, const Folder *folder, Status status)
{
    int64_t now = g_get_monotonic_time();
    if (status == marker->status && now - marker->confirmed_at < REFRESH_INTERVAL)
        return;
    bool shown =
        rename_marker(folder, marker->status, status) || replace_any_markers(folder, status);
    *marker = (Marker){shown ? status : STATUS_UNMARKED, now};
}
