#include "spool/shredder.h"

#include "util/descriptors.h"
#include "util/fs.h"

enum {
    MOST_WAITING = 1024,
    THREADS = 2,
};

static void close_one(void *fd_plus_one, G_GNUC_UNUSED void *unused)
{
    int fd = GPOINTER_TO_INT(fd_plus_one) - 1;
    fs_close(&fd);
}

static void *make_pool(G_GNUC_UNUSED void *unused)
{
    return g_thread_pool_new(close_one, NULL, THREADS, false, NULL);
}

void shredder_close(int *fd)
{
    static GOnce once = G_ONCE_INIT;
    GThreadPool *pool = g_once(&once, make_pool, NULL);
    if (g_thread_pool_unprocessed(pool) <
        MIN(descriptors_in(SHARE_FOR_REMOVED_FILES), MOST_WAITING))
        g_thread_pool_push(pool, GINT_TO_POINTER(g_steal_fd(fd) + 1), NULL);
    fs_close(fd);
}
