#include "spool/wishes.h"

#include "util/fs.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static const char *const names[WISH_COUNT] = {
    [WISH_PAUSE] = ".smm-paused",      [WISH_RETRY] = ".smm-retry",
    [WISH_SKIP_MESSAGE] = ".smm-skip", [WISH_SKIP_FILE] = ".smm-skip-file",
    [WISH_SKIPPING] = ".smm-skipping",
};

bool wish_make(const Folder *folder, Wish wish, GError **error)
{
    AUTO_CLOSE int fd = fs_create(folder->fd, names[wish], folder->group);
    return ((fd >= 0 || errno == EEXIST) && fs_sync(folder->fd)) ||
           fail_errno(error, "cannot create %s", names[wish]);
}

bool wish_stands(const Folder *folder, Wish wish)
{
    return fs_exists(folder->fd, names[wish]);
}

bool wish_withdraw(const Folder *folder, Wish wish)
{
    return unlinkat(folder->fd, names[wish], 0) == 0;
}

bool wish_turn_into(const Folder *folder, Wish wish, Wish other)
{
    return renameat(folder->fd, names[wish], folder->fd, names[other]) == 0;
}
