#include "util/stamp.h"

#include "util/clock.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* FAT keeps times to two seconds; nothing else is coarser. */
#define COARSEST_FILE_TIME (2 * SECOND)

static int64_t nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

static bool take(int folder, const char *name, int flags, Stamp *stamp)
{
    struct statx status;
    *stamp = (Stamp){0};
    if (statx(folder, name, flags, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, &status) != 0)
        return false;
    *stamp = (Stamp){
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .mount = status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : 0,
        .inode = status.stx_ino,
        .size = status.stx_size,
        .born = nanoseconds(status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime),
        .modified = nanoseconds(status.stx_mtime),
        .changed = nanoseconds(status.stx_ctime),
        .mode = status.stx_mode,
        .owner = status.stx_uid,
        .group = status.stx_gid,
    };
    return true;
}

bool stamp_at(int folder, const char *name, Stamp *stamp)
{
    return take(folder, name, AT_SYMLINK_NOFOLLOW, stamp);
}

bool stamp_path(const char *path, Stamp *stamp)
{
    return take(AT_FDCWD, path, 0, stamp);
}

bool stamp_fd(int fd, Stamp *stamp)
{
    return take(fd, "", AT_EMPTY_PATH, stamp);
}

uint64_t stamp_digest(const Stamp *stamp)
{
    const uint64_t parts[] = {stamp->inode, stamp->size, (uint64_t)stamp->modified,
                              (uint64_t)stamp->changed};
    uint64_t digest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        digest = (digest ^ parts[i]) * UINT64_C(0x9E3779B97F4A7C15);
        digest ^= digest >> 32;
    }
    return digest;
}

bool stamp_same_file(const Stamp *a, const Stamp *b)
{
    return a->device == b->device && a->inode == b->inode;
}

bool stamp_equal(const Stamp *a, const Stamp *b)
{
    return stamp_same_file(a, b) && stamp_digest(a) == stamp_digest(b);
}

int64_t stamp_age(const Stamp *stamp)
{
    return g_get_real_time() - stamp->changed / 1000;
}

bool stamp_is_conclusive(const Stamp *stamp)
{
    return ABS(stamp_age(stamp)) > COARSEST_FILE_TIME;
}
