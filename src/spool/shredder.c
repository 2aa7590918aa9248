#include "spool/shredder.h"

#include "util/clock.h"
#include "util/descriptors.h"
#include "util/fs.h"
#include "util/locked.h"

#define LINGER (100 * MILLISECOND)

enum {
    WORTH_WAKING = 48,
    MOST_WAITING = 1024,
};

static struct {
    GMutex lock;
    GCond fed;
    int waiting[MOST_WAITING];
    unsigned count;
    bool running;
} shredder;

static int next_to_close(void)
{
    LOCKED(&shredder);
    if (shredder.count == 0)
        g_cond_wait_until(&shredder.fed, &shredder.lock, g_get_monotonic_time() + LINGER);
    shredder.running = shredder.count > 0;
    return shredder.running ? shredder.waiting[--shredder.count] : -1;
}

static void *shred(G_GNUC_UNUSED void *unused)
{
    for (int fd; (fd = next_to_close()) >= 0;)
        fs_close(&fd);
    return NULL;
}

static void hand_over(int *fd)
{
    LOCKED(&shredder);
    GThread *thread = shredder.running ? NULL : g_thread_try_new("shredder", shred, NULL, NULL);
    shredder.running |= thread != NULL;
    g_clear_pointer(&thread, g_thread_unref);
    if (shredder.running &&
        shredder.count < MIN(descriptors_in(SHARE_FOR_REMOVED_FILES), MOST_WAITING)) {
        shredder.waiting[shredder.count++] = g_steal_fd(fd);
        if (shredder.count == WORTH_WAKING)
            g_cond_signal(&shredder.fed);
    }
}

void shredder_close(int *fd)
{
    hand_over(fd);
    fs_close(fd);
}
