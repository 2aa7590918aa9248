#include "spool/sync_group.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void sync_group_init(SyncGroup *group, int anchor)
{
    *group = (SyncGroup){.anchor = anchor};
}

void sync_group_clear(SyncGroup *group)
{
    while (group->count > 0)
        fs_close(&group->members[--group->count].fd);
    group->sweep_due = false;
    group->failure = 0;
}

static void sync_now(SyncGroup *group, int fd)
{
    if (!group->failure && !fs_sync(fd))
        group->failure = errno;
}

/* syncfs reports errors since Linux 5.8, which is also when statx gained the mount id. */
static void sweep_if_possible(SyncGroup *group)
{
    Stamp anchor;
    stamp_fd(group->anchor, &anchor);
    group->device = anchor.device;
    group->sweep_due = anchor.mount != 0 && fs_is_local(group->anchor);
}

static bool swept(const SyncGroup *group, uint64_t device)
{
    return group->sweep_due && device == group->device;
}

void sync_group_add(SyncGroup *group, int fd)
{
    Stamp stamp;
    if (!stamp_fd(fd, &stamp)) {
        sync_now(group, fd);
        return;
    }
    for (unsigned i = 0; i < group->count; i++)
        if (group->members[i].inode == stamp.inode && group->members[i].device == stamp.device)
            return;

    bool full = group->count == SYNC_GROUP_SIZE;
    if (full && !group->sweep_due)
        sweep_if_possible(group);
    if (swept(group, stamp.device))
        return;
    int copy = full ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) {
        sync_now(group, fd);
        return;
    }
    group->members[group->count++] = (SyncMember){copy, stamp.device, stamp.inode};
}

bool sync_group_commit(SyncGroup *group, GError **error)
{
    if (group->sweep_due && !group->failure && syncfs(group->anchor) != 0)
        group->failure = errno;
    /* With all their data under way, one commit of the file system's own journal can serve all. */
    for (unsigned i = 1; i < group->count && !group->sweep_due; i++)
        fs_start_writeback(group->members[i].fd, 0, 0);
    for (unsigned i = 0; i < group->count; i++)
        if (!swept(group, group->members[i].device))
            sync_now(group, group->members[i].fd);

    int failure = group->failure;
    sync_group_clear(group);
    errno = failure;
    return !failure || fail_errno(error, "cannot sync to disk");
}
