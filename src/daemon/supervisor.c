/* One loop owns the timers, the signals and the tree. It never touches a disk: all that can block
 * is a task for the pool. */
#include "daemon/supervisor.h"

#include "daemon/process.h"
#include "daemon/service_manager.h"
#include "daemon/timer.h"
#include "daemon/tree.h"
#include "transport/transport.h"

#include <errno.h>
#include <event2/thread.h>
#include <signal.h>

#define SCAN_SECONDS 15
#define STOP_DEADLINE (8 * SECOND)
#define ONLY_SCANS "new files are noticed within " G_STRINGIFY(SCAN_SECONDS) " seconds"

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

typedef struct {
    Services services;
    Bulletin bulletin;
    Tree *tree;
    ServiceManager *manager;
    bool stopping;

    struct event *admission_timer;
    struct event *scan_timer;
    struct event *deadline_timer;
    struct event *signals[G_N_ELEMENTS(signal_numbers)];
} Supervisor;

void supervisor_init(void)
{
    process_init();
    watch_init();
    evthread_use_pthreads();
    transports_init();
}

/* Any thread may ask for a turn of the loop. */
static void wake(void *data)
{
    const Supervisor *supervisor = data;
    event_active(supervisor->services.turn, 0, 0);
}

static void stop(Supervisor *supervisor)
{
    supervisor->stopping = true;
    service_manager_tell_stopping(supervisor->manager);
    tree_stop(supervisor->tree);
    timer_set(supervisor->deadline_timer, g_get_monotonic_time() + STOP_DEADLINE);
    wake(supervisor);
}

/* A daemon that has nothing to serve because of another one leaves. */
static void finish_starting(Supervisor *supervisor)
{
    Census census = tree_census(supervisor->tree);
    bool roots_taken = !census.searching && census.roots_refused > 0;
    if (roots_taken || (census.connections > 0 && census.locked_out == census.connections)) {
        supervisor->bulletin.summary.ending = ENDING_LOCKED_OUT;
        stop(supervisor);
        return;
    }
    supervisor->bulletin.starting = false;
    service_manager_tell_ready(supervisor->manager);
    tree_tell_standings(supervisor->tree);
    if (census.connections == 0 && census.roots_found > 0)
        bulletin_complain_of_no_connection(&supervisor->bulletin);
}

static void finish_once(Supervisor *supervisor)
{
    if (tree_follow_routes(supervisor->tree)) {
        wake(supervisor);
        return;
    }
    if (supervisor->bulletin.summary.connections == 0 &&
        tree_census(supervisor->tree).roots_found > 0)
        bulletin_complain_of_no_connection(&supervisor->bulletin);
    stop(supervisor);
}

static void take_event(const WatchEvent *event, void *data)
{
    Supervisor *supervisor = data;
    if (event->owner)
        tree_take_event(event);
    else if (event->error)
        bulletin_say(&supervisor->bulletin,
                     "cannot watch every folder (%s); in the others, " ONLY_SCANS,
                     event->error == ENOSPC ? "raise the sysctl fs.inotify.max_user_watches"
                                            : g_strerror(event->error));
    else
        tree_sweep(supervisor->tree, SWEEP_AFTER_LOST_EVENTS);
}

static void on_turn(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Supervisor *supervisor = data;
    const Services *services = &supervisor->services;
    Task *task;
    while ((task = pool_take_finished(services->pool)))
        tree_finish_visit(task);
    if (services->watcher)
        watcher_deliver(services->watcher, take_event, supervisor);

    Census census = tree_census(supervisor->tree);
    timer_set(supervisor->admission_timer,
              pool_dispatch(services->pool, process_busy_limit(census.connections)));
    if (census.visiting > 0)
        return;
    if (supervisor->stopping)
        event_base_loopbreak(services->base);
    else if (supervisor->bulletin.starting)
        finish_starting(supervisor);
    else if (supervisor->bulletin.mode == SERVE_ONCE && census.sleeping == 0)
        finish_once(supervisor);
}

static void on_scan(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Supervisor *supervisor = data;
    /* A long send or a hung folder can keep the first search from ever coming to rest. */
    if (supervisor->bulletin.starting && !supervisor->stopping)
        finish_starting(supervisor);
    tree_tell_hangs(supervisor->tree);
    tree_sweep(supervisor->tree, SWEEP_TIMED);
    timer_set(supervisor->scan_timer, g_get_monotonic_time() + SCAN_SECONDS * SECOND);
    wake(supervisor);
}

static void on_signal(evutil_socket_t number, G_GNUC_UNUSED short what, void *data)
{
    Supervisor *supervisor = data;
    if (supervisor->stopping)
        return;
    if (number == SIGHUP) {
        tree_sweep(supervisor->tree, SWEEP_AND_RETRY);
        wake(supervisor);
        return;
    }
    supervisor->bulletin.summary.interrupted = true;
    if (supervisor->bulletin.mode == SERVE_ONCE)
        bulletin_complain(&supervisor->bulletin, ENDING_TRY_LATER,
                          "interrupted: what is not sent yet waits for the next run");
    stop(supervisor);
}

static void on_deadline(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Supervisor *supervisor = data;
    tree_abandon(supervisor->tree);
    supervisor->bulletin.summary.stuck = true;
    event_base_loopbreak(supervisor->services.base);
}

static struct event_base *new_base(void)
{
    /* By default timers run on a coarse clock, and fire before the time that was asked for. */
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

static Watcher *start_watching(Supervisor *supervisor)
{
    g_autoptr(GError) error = NULL;
    Watcher *watcher = watcher_new((Waker){wake, supervisor}, &error);
    if (!watcher)
        bulletin_say(&supervisor->bulletin, "%s; " ONLY_SCANS, error->message);
    return watcher;
}

static Supervisor *supervisor_new(struct event_base *base, Bulletin bulletin)
{
    Supervisor *supervisor = g_new0(Supervisor, 1);
    supervisor->bulletin = bulletin;
    supervisor->manager = service_manager_new(base);
    supervisor->admission_timer = evtimer_new(base, on_turn, supervisor);
    supervisor->scan_timer = evtimer_new(base, on_scan, supervisor);
    supervisor->deadline_timer = evtimer_new(base, on_deadline, supervisor);
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++) {
        supervisor->signals[i] = evsignal_new(base, signal_numbers[i], on_signal, supervisor);
        evsignal_add(supervisor->signals[i], NULL);
    }
    supervisor->services = (Services){
        .base = base,
        .turn = event_new(base, -1, 0, on_turn, supervisor),
        .pool = pool_new((Waker){wake, supervisor}),
        .bulletin = &supervisor->bulletin,
    };
    if (bulletin.mode == SERVE_FOR_EVER)
        supervisor->services.watcher = start_watching(supervisor);
    return supervisor;
}

static void supervisor_free(Supervisor *supervisor)
{
    tree_free(supervisor->tree);
    g_clear_pointer(&supervisor->services.watcher, watcher_free);
    pool_free(supervisor->services.pool);
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++)
        event_free(supervisor->signals[i]);
    service_manager_free(supervisor->manager);
    event_free(supervisor->admission_timer);
    event_free(supervisor->scan_timer);
    event_free(supervisor->deadline_timer);
    event_free(supervisor->services.turn);
    event_base_free(supervisor->services.base);
    g_free(supervisor->bulletin.near_miss);
    g_free(supervisor);
}

Summary supervisor_run(const char *const *roots, ServeMode mode, Notify notify)
{
    Bulletin bulletin = {.mode = mode, .notify = notify, .starting = mode == SERVE_FOR_EVER};
    struct event_base *base = new_base();
    if (!base) {
        bulletin_say(&bulletin, "cannot start an event loop: %s", g_strerror(errno));
        return (Summary){.ending = ENDING_TRY_LATER};
    }

    Supervisor *supervisor = supervisor_new(base, bulletin);
    supervisor->tree = tree_new(roots, supervisor->services);
    timer_set(supervisor->scan_timer, g_get_monotonic_time() + SCAN_SECONDS * SECOND);
    wake(supervisor);
    event_base_dispatch(base);

    Summary summary = supervisor->bulletin.summary;
    if (!summary.stuck)
        supervisor_free(supervisor);
    return summary;
}
