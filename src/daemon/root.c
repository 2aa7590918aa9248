#include "daemon/root.h"

#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

#define TURN_TRIES 100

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

/* A folder can only be locked for reading, which excludes nobody, so we first ask whether a lock
 * for writing would meet one. Returns false if it would. */
static bool mark_byte(int folder, off_t byte)
{
    struct flock mark = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    struct flock other = mark;
    other.l_type = F_WRLCK;
    if (fcntl(folder, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK)
        return false;
    fcntl(folder, F_OFD_SETLK, &mark);
    return true;
}

/* Keeps two daemons from marking at once. Another program may hold this lock for ever. */
static void await_turn(int folder)
{
    for (int i = 0; i < TURN_TRIES && flock(folder, LOCK_EX | LOCK_NB) != 0; i++)
        g_usleep(MILLISECOND);
}

bool root_claim(const char *path, int *claim)
{
    off_t byte;
    AUTO_CLOSE int folder = open_nearest(path, &byte);
    if (folder < 0 || (*claim >= 0 && is_same_folder(folder, *claim)))
        return true;
    fs_close(claim);

    await_turn(folder);
    if (!mark_byte(folder, byte))
        return false;
    flock(folder, LOCK_UN);
    *claim = folder;
    folder = -1;
    return true;
}
