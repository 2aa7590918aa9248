#include "daemon/process.h"

#include "util/descriptors.h"
#include "util/stacks.h"

#include <fcntl.h>
#include <glib.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    STACK_SIZE = 1024 * 1024,
    LARGE_BLOCK = 1024 * 1024,

    DESCRIPTORS_SPARE = 64,
    DESCRIPTORS_WHEN_IDLE = 2,
    DESCRIPTORS_WHEN_BUSY = 25,

    /* The supervisor, the watcher and the shredders; then a worker, a lane and a porter. */
    THREADS_SPARE = 5,
    THREADS_WHEN_BUSY = 3,

    FEWEST_BUSY = 2,
    MOST_BUSY = 1024,
    FEWEST_CONNECTIONS = 16,
};

static int64_t threads_allowed = INT32_MAX;

/* Were one of these closed, a spool file could get its number and then our error messages. */
static void fill_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static void make_threads_small(void)
{
    stacks_set_size(STACK_SIZE);
#ifdef M_ARENA_MAX
    /* Each further arena reserves 64 MB of addresses and keeps freed memory to itself. Threads
     * seldom meet in the one: they mostly wait, and small blocks come from their own caches. */
    mallopt(M_ARENA_MAX, 1);
    /* Merging small blocks as they are freed leaves fewer holes. */
    mallopt(M_MXFAST, 0);
    /* Left to adapt, these grow until the largest messages come from the heap, and leave holes. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 4 * LARGE_BLOCK);
#endif
}

void process_init(void)
{
    fill_standard_descriptors();
    descriptors_raise_limit();
    make_threads_small();
    struct rlimit threads;
    if (getrlimit(RLIMIT_NPROC, &threads) == 0)
        threads_allowed = (int64_t)MIN(threads.rlim_cur, INT32_MAX);
    umask(S_IRWXO);
    tzset();
    /* Older GLibs report a valid number as faulty if two threads parse their first at once. */
    g_ascii_strtoull("0", NULL, 10);

    /* A closed socket, a broken lease and a file size limit are errors, not reasons to die. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGIO, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

void process_block_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void process_give_back_memory(void)
{
#ifdef M_ARENA_MAX
    malloc_trim(0);
#endif
}

static int64_t descriptors_for_connections(void)
{
    return (int64_t)descriptors_in(SHARE_FOR_CONNECTIONS) - DESCRIPTORS_SPARE;
}

unsigned process_busy_limit(unsigned connections)
{
    int64_t left = descriptors_for_connections() - (int64_t)connections * DESCRIPTORS_WHEN_IDLE;
    int64_t by_descriptors = CLAMP(left / DESCRIPTORS_WHEN_BUSY, FEWEST_BUSY, MOST_BUSY);
    int64_t by_threads = MAX((threads_allowed - THREADS_SPARE) / THREADS_WHEN_BUSY, 1);
    return (unsigned)MIN(by_descriptors, by_threads);
}

unsigned process_connection_limit(void)
{
    int64_t left = descriptors_for_connections() - (int64_t)FEWEST_BUSY * DESCRIPTORS_WHEN_BUSY;
    return (unsigned)MAX(left / DESCRIPTORS_WHEN_IDLE, FEWEST_CONNECTIONS);
}
