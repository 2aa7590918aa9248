#include "queue/control_user.h"

#include "spool/lock.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_GROUPS = 1024,
    ENTRY_SIZE = 16 * 1024,
};

typedef struct {
    gid_t all[MOST_GROUPS];
    int count;
    gid_t own;
} Groups;

/* A user without an account is known only by the group of its file. */
static Groups groups_of_owner(const Stamp *file)
{
    Groups groups = {{file->group}, 1, file->group};
    struct passwd entry, *found = NULL;
    char text[ENTRY_SIZE];
    if (getpwuid_r(file->owner, &entry, text, sizeof text, &found) == 0 && found) {
        groups.own = entry.pw_gid;
        groups.count = MOST_GROUPS;
        getgrouplist(entry.pw_name, entry.pw_gid, groups.all, &groups.count);
        groups.count = MIN(groups.count, MOST_GROUPS);
    }
    return groups;
}

static bool find_sign(const Folder *folder, Stamp *sign)
{
    return stamp_at(folder->fd, LOCK_NAME, sign) || stamp_fd(folder->fd, sign);
}

bool control_user_can_share(const Folder *folder)
{
    Stamp sign, place;
    if (!find_sign(folder, &sign) || !stamp_fd(folder->fd, &place))
        return false;
    if (sign.owner == geteuid() || (sign.owner == 0 && S_ISREG(sign.mode)))
        return true;
    if (geteuid() != 0 && !(place.mode & S_ISGID) && getegid() != folder->group &&
        !group_member(folder->group))
        return false;
    Groups groups = groups_of_owner(&sign);
    for (int i = 0; i < groups.count; i++)
        if (groups.all[i] == folder->group)
            return true;
    return sign.owner == 0;
}

bool control_user_assume(const char *path, GError **error)
{
    Folder folder;
    if (geteuid() != 0 || !folder_open(&folder, path, NULL))
        return true;
    Stamp sign;
    bool found = find_sign(&folder, &sign);
    folder_close(&folder);
    if (!found || sign.owner == 0)
        return true;
    Groups groups = groups_of_owner(&sign);
    return (setgroups((size_t)groups.count, groups.all) == 0 && setgid(groups.own) == 0 &&
            setuid(sign.owner) == 0) ||
           fail_errno(error, "cannot act as user %u, who serves this folder", (unsigned)sign.owner);
}
