#include "listen/loop.h"

#include "util/bell.h"
#include "util/clock.h"

#include <event2/thread.h>

typedef struct {
    LoopTask task;
    void *data;
} Errand;

static GMutex holding;
static unsigned holders;
static GThread *thread;
static struct event_base *base;
static struct event *doorbell;

static GMutex posting;
static GArray *errands; /* NULL if there are none */

static void run_errands(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what,
                        G_GNUC_UNUSED void *data)
{
    g_mutex_lock(&posting);
    g_autoptr(GArray) due = g_steal_pointer(&errands);
    g_mutex_unlock(&posting);
    for (unsigned i = 0; due && i < due->len; i++) {
        Errand errand = g_array_index(due, Errand, i);
        errand.task(errand.data);
    }
}

static void *turn(G_GNUC_UNUSED void *data)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

static void dismantle(void)
{
    g_clear_pointer(&doorbell, event_free);
    g_clear_pointer(&base, event_base_free);
}

static bool start(GError **error)
{
    base = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    if (!base)
        return fail_errno(error, "cannot start an event loop");
    doorbell = event_new(base, -1, 0, run_errands, NULL);
    thread = g_thread_try_new("listeners", turn, NULL, NULL);
    if (!thread)
        dismantle();
    return thread || fail_for_want_of_a_thread(error);
}

bool loop_hold(GError **error)
{
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&holding);
    if (holders == 0 && !start(error))
        return false;
    holders++;
    return true;
}

static void leave(G_GNUC_UNUSED void *data)
{
    event_base_loopbreak(base);
}

void loop_release(void)
{
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&holding);
    if (--holders > 0)
        return;
    loop_post(leave, NULL);
    g_thread_join(thread);
    dismantle();
}

struct event_base *loop_base(void)
{
    return base;
}

void loop_post(LoopTask task, void *data)
{
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&posting);
    if (!errands) {
        errands = g_array_new(false, false, sizeof(Errand));
        event_active(doorbell, 0, 0);
    }
    g_array_append_val(errands, ((Errand){task, data}));
}

static void ring(void *bell)
{
    bell_ring(bell, 1);
}

void loop_run(LoopTask task, void *data)
{
    Bell done;
    bell_init(&done);
    loop_post(task, data);
    loop_post(ring, &done);
    while (!bell_wait(&done, NEVER))
        continue;
    bell_clear(&done);
}
