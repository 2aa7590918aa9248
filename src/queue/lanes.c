#include "queue/lanes.h"

#include "queue/collector.h"
#include "util/descriptors.h"
#include "util/locked.h"

enum {
    /* Over all connections. Each holds about 100 KB and three descriptors. */
    MOST_WARM_SESSIONS = 12,

    /* Over all connections, beyond the first of each. */
    MOST_MORE_LANES = 2048,
    DESCRIPTORS_FOR_A_LANE = 4,
};

typedef struct {
    const Destination *destination;
    Session *session;
} IdleSession;

struct Lanes {
    Log *log;
    Bell *bell;
    Trace *trace; /* or NULL */
    Repeats repeats;
    Readings *readings;
    Collector collector;
    const Destination *attached;
    void *shared;
    atomic_bool cancelled;

    GMutex lock;
    Window *window;
    GSList *threads;
    unsigned running;
    ReplyTimes reply_times;
    GArray *idle_sessions;
    unsigned warm; /* this connection's share of warm_sessions */
};

static atomic_uint warm_sessions;
static atomic_uint more_lanes;

Lanes *lanes_new(Log *log, Bell *bell, Readings *readings)
{
    Lanes *lanes = g_new0(Lanes, 1);
    lanes->log = log;
    lanes->bell = bell;
    lanes->readings = readings;
    g_mutex_init(&lanes->lock);
    lanes->idle_sessions = g_array_new(false, false, sizeof(IdleSession));
    return lanes;
}

void lanes_free(Lanes *lanes)
{
    lanes_detach(lanes);
    lanes_set_trace(lanes, NULL);
    g_array_unref(lanes->idle_sessions);
    g_mutex_clear(&lanes->lock);
    g_free(lanes);
}

static void read_ahead(void *lanes)
{
    window_read_ahead(((Lanes *)lanes)->window);
}

void lanes_set_trace(Lanes *lanes, Trace *trace)
{
    g_clear_pointer(&lanes->trace, trace_free);
    lanes->trace = trace;
}

Repeats *lanes_repeats(Lanes *lanes)
{
    return &lanes->repeats;
}

bool lanes_attach(Lanes *lanes, const Destination *destination, Waker summons, GError **error)
{
    if (lanes->attached || !destination->transport->attach)
        return true;
    lanes->shared = destination->transport->attach(destination, lanes->log, summons, error);
    lanes->attached = lanes->shared ? destination : NULL;
    return lanes->attached;
}

void lanes_detach(Lanes *lanes)
{
    lanes_close_sessions(lanes);
    if (lanes->attached)
        lanes->attached->transport->detach(g_steal_pointer(&lanes->shared));
    lanes->attached = NULL;
}

void lanes_rest(Lanes *lanes)
{
    if (lanes->attached && lanes->attached->transport->rest)
        lanes->attached->transport->rest(lanes->shared);
}

static bool start_over(void *data, const char *reason)
{
    Lanes *lanes = data;
    window_give_up(lanes->window, lanes->attached, reason);
    return window_keep(lanes->window);
}

static SessionOptions options_for(Lanes *lanes, const Destination *destination)
{
    return (SessionOptions){.destination = destination,
                            .log = lanes->log,
                            .cancelled = &lanes->cancelled,
                            .shared = destination == lanes->attached ? lanes->shared : NULL,
                            .readings = lanes->readings};
}

bool lanes_collect(Lanes *lanes, Window *window, GError **error)
{
    ParcelId oldest;
    if (collector_is_running(&lanes->collector))
        return true;
    const Destination *destination = window_oldest_pending(window, &oldest);
    return !destination || collector_start(&lanes->collector, window, lanes->bell,
                                           options_for(lanes, destination), &lanes->repeats, error);
}

bool lanes_are_collecting(Lanes *lanes)
{
    return collector_is_running(&lanes->collector);
}

void lanes_stop_collecting(Lanes *lanes)
{
    collector_cancel(&lanes->collector);
}

static Session *borrow_session(Lanes *lanes, const Destination *destination)
{
    g_mutex_lock(&lanes->lock);
    Session *session = NULL;
    for (unsigned i = lanes->idle_sessions->len; i > 0 && !session; i--) {
        const IdleSession *idle = &g_array_index(lanes->idle_sessions, IdleSession, i - 1);
        if (idle->destination == destination) {
            session = idle->session;
            g_array_remove_index(lanes->idle_sessions, i - 1);
        }
    }
    g_mutex_unlock(&lanes->lock);
    SessionOptions options = options_for(lanes, destination);
    options.meanwhile = read_ahead;
    options.start_over = start_over;
    options.data = lanes;
    return session ? session : destination->transport->open(&options);
}

static void deliver(Lanes *lanes, GPtrArray *run, GPtrArray *parcels)
{
    g_ptr_array_set_size(parcels, 0);
    repeats_screen(&lanes->repeats, run, parcels);
    if (parcels->len == 0)
        return;

    const Destination *destination = ((const Delivery *)run->pdata[0])->copy.destination;
    IdleSession used = {destination, borrow_session(lanes, destination)};
    int64_t start = g_get_monotonic_time();
    destination->transport->deliver(used.session, (Parcel *const *)parcels->pdata, parcels->len);
    int64_t duration = g_get_monotonic_time() - start;
    repeats_remember(&lanes->repeats, run);
    for (unsigned i = 0; lanes->trace && i < run->len; i++)
        trace_add(lanes->trace, run->pdata[i], duration);
    LOCKED(lanes);
    g_array_append_val(lanes->idle_sessions, used);
    if (((const Parcel *)parcels->pdata[0])->outcome.transmitted)
        reply_times_add(&lanes->reply_times, duration);
}

static void *run_lane(void *pointer)
{
    Lanes *lanes = pointer;
    g_autoptr(GPtrArray) run = g_ptr_array_new();
    g_autoptr(GPtrArray) parcels = g_ptr_array_new();
    for (bool wants_company; window_take(lanes->window, run, &wants_company);) {
        if (wants_company)
            lanes_add(lanes);
        deliver(lanes, run, parcels);
        window_settle(lanes->window, run);
        /* Only now: until an outcome is noted, a crash sends its message again. */
        if (lanes->trace)
            trace_flush(lanes->trace);
    }
    LOCKED(lanes);
    if (--lanes->running == 0)
        bell_ring(lanes->bell, 0);
    else
        more_lanes--;
    return NULL;
}

static bool add_lane(Lanes *lanes)
{
    LOCKED(lanes);
    GThread *thread = g_thread_try_new("lane", run_lane, lanes, NULL);
    if (!thread)
        return false;
    lanes->threads = g_slist_prepend(lanes->threads, thread);
    more_lanes += lanes->running++ > 0;
    return true;
}

bool lanes_start(Lanes *lanes, Window *window, GError **error)
{
    lanes->window = window;
    atomic_store(&lanes->cancelled, false);
    return add_lane(lanes) || fail_for_want_of_a_thread(error);
}

void lanes_add(Lanes *lanes)
{
    if (more_lanes <
        MIN(descriptors_in(SHARE_FOR_MORE_LANES) / DESCRIPTORS_FOR_A_LANE, MOST_MORE_LANES))
        add_lane(lanes);
}

static void join(void *thread)
{
    g_thread_join(thread);
}

bool lanes_are_running(Lanes *lanes)
{
    g_mutex_lock(&lanes->lock);
    bool running = lanes->running > 0;
    GSList *finished = running ? NULL : g_steal_pointer(&lanes->threads);
    g_mutex_unlock(&lanes->lock);
    g_slist_free_full(finished, join);
    return running;
}

ReplyTimes lanes_reply_times(Lanes *lanes)
{
    LOCKED(lanes);
    return lanes->reply_times;
}

void lanes_cancel(Lanes *lanes)
{
    atomic_store(&lanes->cancelled, true);
}

static void keep_sessions(Lanes *lanes, unsigned count)
{
    for (unsigned i = count; i < lanes->idle_sessions->len; i++) {
        Session *session = g_array_index(lanes->idle_sessions, IdleSession, i).session;
        session->transport->close(session);
    }
    g_array_set_size(lanes->idle_sessions, count);
    if (count == 0)
        collector_close_session(&lanes->collector);
    atomic_fetch_add(&warm_sessions, count - lanes->warm);
    lanes->warm = count;
}

void lanes_close_sessions(Lanes *lanes)
{
    keep_sessions(lanes, 0);
}

bool lanes_keep_warm(Lanes *lanes)
{
    bool affordable = atomic_load(&warm_sessions) - lanes->warm < MOST_WARM_SESSIONS;
    keep_sessions(lanes, MIN(lanes->idle_sessions->len, affordable));
    return lanes->warm > 0;
}
