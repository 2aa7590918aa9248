#include "unsynced.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Extent {
    struct Extent *next;
    int handle; /* O_PATH: follows renames, yet no lease takes it for a writer */
    ino_t inode;
    off64_t start, end;
} Extent;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Extent *extents;

Link link_to(int fd)
{
    Link link;
    (void)snprintf(link.text, sizeof link.text, "/proc/self/fd/%d", fd);
    return link;
}

static struct stat status_of(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        abort();
    return status;
}

void unsynced_add(int fd, off64_t offset, size_t length)
{
    Extent *extent = malloc(sizeof *extent);
    if (!extent)
        abort();
    pthread_mutex_lock(&lock);
    *extent = (Extent){extents, open(link_to(fd).text, O_PATH | O_CLOEXEC), status_of(fd).st_ino,
                       offset, offset + (off64_t)length};
    extents = extent;
    pthread_mutex_unlock(&lock);
}

static void zero(const Extent *extent)
{
    static const char zeros[512];
    int fd = open(link_to(extent->handle).text, O_WRONLY | O_CLOEXEC);
    off64_t end = MIN(extent->end, status_of(fd).st_size);
    for (off64_t at = lseek(fd, extent->start, SEEK_SET); at < end; at += (off64_t)sizeof zeros)
        if (write(fd, zeros, MIN(sizeof zeros, (size_t)(end - at))) < 0)
            abort();
    close(fd);
}

static void settle(int fd, Reach reach, bool lost)
{
    ino_t inode = status_of(fd).st_ino;
    pthread_mutex_lock(&lock);
    for (Extent **place = &extents, *extent; (extent = *place);) {
        if (reach == REACH_FILE && extent->inode != inode) {
            place = &extent->next;
            continue;
        }
        if (lost)
            zero(extent);
        *place = extent->next;
        close(extent->handle);
        free(extent);
    }
    pthread_mutex_unlock(&lock);
}

void unsynced_keep(int fd, Reach reach)
{
    settle(fd, reach, false);
}

void unsynced_lose(int fd, Reach reach)
{
    settle(fd, reach, true);
}

void unsynced_lose_for_good(void)
{
    pthread_mutex_lock(&lock);
    for (const Extent *extent = extents; extent; extent = extent->next)
        zero(extent);
}
