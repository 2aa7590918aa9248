#include "web/errands.h"

#include "util/clock.h"

#include <glib.h>

#define LAST_MOMENT (300 * MILLISECOND)

enum {
    MOST_THREADS = 4,
    PATIENCE_SECONDS = 15,
};

struct Errands {
    struct event_base *loop;
    GQueue waiting;
    unsigned most_waiting;
    unsigned running;
};

typedef struct {
    Errands *errands;
    ErrandWork work;
    ErrandDone done;
    void *data;
    GThread *thread;
    struct event *end; /* of its patience while it waits, then of its work */
} Errand;

static void finish(Errand *errand, bool worked)
{
    errand->done(errand->data, worked);
    event_free(errand->end);
    g_free(errand);
}

static void *run(void *data)
{
    Errand *errand = data;
    errand->work(errand->data);
    event_active(errand->end, EV_TIMEOUT, 0);
    return NULL;
}

static void start_what_fits(Errands *errands)
{
    while (errands->running < MOST_THREADS && errands->waiting.length > 0) {
        Errand *errand = g_queue_pop_head(&errands->waiting);
        evtimer_del(errand->end);
        errand->thread = g_thread_try_new("web errand", run, errand, NULL);
        if (errand->thread)
            errands->running++;
        else
            finish(errand, false);
    }
}

static void on_end(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Errand *errand = data;
    Errands *errands = errand->errands;
    bool worked = errand->thread != NULL;
    if (worked) {
        g_thread_join(errand->thread);
        errands->running--;
    } else {
        g_queue_remove(&errands->waiting, errand);
    }
    finish(errand, worked);
    start_what_fits(errands);
}

Errands *errands_new(struct event_base *loop, unsigned most_waiting)
{
    Errands *errands = g_new0(Errands, 1);
    errands->loop = loop;
    errands->most_waiting = most_waiting;
    return errands;
}

void errands_add(Errands *errands, ErrandWork work, ErrandDone done, void *data)
{
    if (errands->running == MOST_THREADS && errands->waiting.length >= errands->most_waiting) {
        done(data, false);
        return;
    }
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){.errands = errands, .work = work, .done = done, .data = data};
    errand->end = evtimer_new(errands->loop, on_end, errand);
    evtimer_add(errand->end, &(struct timeval){.tv_sec = PATIENCE_SECONDS});
    g_queue_push_tail(&errands->waiting, errand);
    start_what_fits(errands);
}

bool errands_free(Errands *errands)
{
    int64_t deadline = g_get_monotonic_time() + LAST_MOMENT;
    while (errands->waiting.length > 0)
        finish(g_queue_pop_head(&errands->waiting), false);
    while (errands->running > 0) {
        if (g_get_monotonic_time() > deadline)
            return false;
        event_base_loopexit(errands->loop, &(struct timeval){.tv_usec = 5 * MILLISECOND});
        event_base_dispatch(errands->loop);
    }
    g_free(errands);
    return true;
}
