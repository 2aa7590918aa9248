#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FILE_MODE 0660
#define FOLDER_MODE 02770
#define SAFE_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

void fs_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int fs_open(int folder, const char *name, int flags)
{
    AUTO_CLOSE int fd = openat(folder, name, flags | SAFE_FLAGS);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return g_steal_fd(&fd);
}

/* Best effort: smm may be outside the group, and some file systems keep no modes. */
static void share_with_group(int fd, gid_t group, mode_t mode)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return;
    if (status.st_gid != group) {
        G_GNUC_UNUSED int ignored = fchown(fd, (uid_t)-1, group);
    }
    if ((status.st_mode & ALLPERMS) != mode)
        fchmod(fd, mode);
}

int fs_create(int folder, const char *name, gid_t group)
{
    int fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | SAFE_FLAGS, FILE_MODE);
    if (fd >= 0)
        share_with_group(fd, group, FILE_MODE);
    return fd;
}

int fs_open_or_create(int folder, const char *name, gid_t group)
{
    int fd = fs_create(folder, name, group);
    return fd < 0 && errno == EEXIST ? fs_open(folder, name, O_RDWR) : fd;
}

int fs_open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | SAFE_FLAGS);
}

int fs_create_folder(int parent, const char *name, gid_t group)
{
    if (mkdirat(parent, name, FOLDER_MODE) != 0)
        return -1;
    int fd = fs_open_folder(parent, name);
    if (fd >= 0)
        share_with_group(fd, group, FOLDER_MODE);
    return fd;
}

DIR *fs_list(int folder)
{
    int fd = fs_open_folder(folder, ".");
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        fs_close(&fd);
    return listing;
}

struct dirent *fs_next_entry(DIR *listing)
{
    struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(listing);
    } while (entry && (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, "..")));
    return entry;
}

bool fs_exists(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool fs_remove(int folder, const char *name)
{
    return unlinkat(folder, name, 0) == 0 || errno == ENOENT;
}

bool fs_rename(int from_folder, const char *from, int to_folder, const char *to)
{
    if (renameat2(from_folder, from, to_folder, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    /* NFS lacks the flag. A link and an unlink would leave both names after a crash. */
    if (fs_exists(to_folder, to)) {
        errno = EEXIST;
        return false;
    }
    if (renameat(from_folder, from, to_folder, to) == 0)
        return true;
    /* It may also report failure for a rename that happened. */
    int cause = errno;
    bool happened = !fs_exists(from_folder, from) && fs_exists(to_folder, to);
    errno = cause;
    return happened;
}

bool fs_write_at(int fd, Span bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count = pwrite(fd, bytes.data + done, bytes.length - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}

ssize_t fs_read_at(int fd, void *buffer, size_t length, uint64_t offset)
{
    size_t done = 0;
    while (done < length) {
        ssize_t count = pread(fd, (char *)buffer + done, length - done, (off_t)(offset + done));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(count, 0);
    }
    return (ssize_t)done;
}

bool fs_sync(int fd)
{
    if (fsync(fd) == 0)
        return true;
    /* Some network file systems have no sync for folders, as the server does it unasked. */
    struct stat status;
    return errno == EINVAL && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

void fs_start_writeback(int fd, uint64_t offset, uint64_t length)
{
    sync_file_range(fd, (off_t)offset, (off_t)length, SYNC_FILE_RANGE_WRITE);
}

bool fs_is_local(int fd)
{
    static const uint32_t zfs = 0x2FC12FC1;
    static const uint32_t bcachefs = 0xCA451A4E;
    const uint32_t local[] = {EXT4_SUPER_MAGIC,
                              XFS_SUPER_MAGIC,
                              BTRFS_SUPER_MAGIC,
                              F2FS_SUPER_MAGIC,
                              TMPFS_MAGIC,
                              OVERLAYFS_SUPER_MAGIC,
                              zfs,
                              bcachefs};
    struct statfs status;
    if (fstatfs(fd, &status) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(local); i++)
        if ((uint32_t)status.f_type == local[i])
            return true;
    return false;
}

Writer fs_find_writer(int fd)
{
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN ? WRITER_PRESENT : WRITER_UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return WRITER_NONE;
}
