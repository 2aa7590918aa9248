#include "daemon/root.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

Sighting root_resolve(const char *path)
{
    /* The slash makes anything but a folder fail; alone, it would name the top of the tree. */
    g_autofree char *folder = g_strconcat(path, *path ? "/" : "", NULL);
    char *real = realpath(folder, NULL);
    if (!real)
        return sighting_failure(errno);
    Sighting sighting = {FOUND_SUBFOLDERS, .subfolders = g_ptr_array_new_with_free_func(free)};
    g_ptr_array_add(sighting.subfolders, real);
    return sighting;
}

/* Opens the root or else the nearest folder above it, and gives a number for the way down. */
static int open_nearest(const char *path, off_t *way_down)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *nearest = g_strdup(absolute);
    for (;;) {
        int folder = open(nearest, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder >= 0 || g_str_equal(nearest, "/")) {
            *way_down = g_str_hash(absolute + strlen(nearest));
            return folder;
        }
        char *slash = strrchr(nearest, '/');
        slash[slash == nearest ? 1 : 0] = '\0';
    }
}

static bool is_same_folder(int a, int b)
{
    Stamp first;
    Stamp second;
    return stamp_fd(a, &first) && stamp_fd(b, &second) && stamp_same_file(&first, &second);
}

/* The mark is a lock on one byte of the folder. A folder can only be locked for reading, which
 * excludes nobody, so we first ask whether a lock for writing would meet one. */
bool root_claim(const char *path, int *claim)
{
    struct flock mark = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
    AUTO_CLOSE int folder = open_nearest(path, &mark.l_start);
    if (*claim >= 0 && is_same_folder(folder, *claim))
        return true;
    fs_close(claim);

    struct flock other = mark;
    other.l_type = F_WRLCK;
    if (fcntl(folder, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK)
        return false;
    if (fcntl(folder, F_OFD_SETLK, &mark) == 0) {
        *claim = folder;
        folder = -1;
    }
    return true;
}
