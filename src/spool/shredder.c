#include "spool/shredder.h"

#include "util/fs.h"

#include <sys/resource.h>

enum {
    SHARE_OF_DESCRIPTORS = 16,
    MOST_WAITING = 1024,
    THREADS = 2,
};

static GThreadPool *pool;
static unsigned most_waiting;

static void close_one(void *fd_plus_one, G_GNUC_UNUSED void *unused)
{
    int fd = GPOINTER_TO_INT(fd_plus_one) - 1;
    fs_close(&fd);
}

static void *make_pool(G_GNUC_UNUSED void *unused)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    most_waiting = (unsigned)MIN(limit.rlim_cur / SHARE_OF_DESCRIPTORS, MOST_WAITING);
    pool = g_thread_pool_new(close_one, NULL, THREADS, false, NULL);
    return NULL;
}

void shredder_close(int *fd)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, make_pool, NULL);
    if (g_thread_pool_unprocessed(pool) < most_waiting)
        g_thread_pool_push(pool, GINT_TO_POINTER(g_steal_fd(fd) + 1), NULL);
    fs_close(fd);
}
