#include "spool/lock.h"

#include "spool/takeover.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

static bool explain(GError **error)
{
    if (errno != EWOULDBLOCK)
        return fail_errno(error, "cannot lock " LOCK_NAME);
    return fail_with_code(error, EWOULDBLOCK, "another smm is serving this folder");
}

bool lock_acquire(Lock *lock, Folder *folder, GError **error)
{
    lock_release(lock);
    AUTO_CLOSE int fd = fs_open_or_create(folder->fd, LOCK_NAME, folder->group);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || !stamp_fd(fd, &lock->identity))
        return explain(error);
    if (!takeover_begin(folder, fd, error))
        return false;
    /* Unlike flock, this kind of lock can be seen without taking it. */
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    lock->fd = g_steal_fd(&fd);
    lock->is_held = true;
    return true;
}

bool lock_requests(Folder *folder, GError **error)
{
    /* NFS cannot lock a folder. Other trouble with it is for the queue to report. */
    return !folder_open_place(folder, PLACE_REQUEST, NULL) ||
           flock(folder->places[PLACE_REQUEST], LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           explain(error);
}

void lock_release(Lock *lock)
{
    if (lock->is_held)
        fs_close(&lock->fd);
    lock->is_held = false;
}

bool lock_is_taken(const Folder *folder)
{
    AUTO_CLOSE int fd = fs_open(folder->fd, LOCK_NAME, O_RDONLY);
    struct flock holder = {.l_type = F_RDLCK};
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
}

bool lock_is_held(const Lock *lock, const Folder *folder)
{
    Stamp stamp;
    bool held = lock->is_held && stamp_at(folder->fd, LOCK_NAME, &stamp) &&
                stamp_same_file(&stamp, &lock->identity);
    /* A Java SMM that is still running keeps out until the file is two hours old. */
    if (held && g_get_real_time() - stamp.modified / 1000 > 60 * MINUTE)
        futimens(lock->fd, NULL);
    return held;
}
