#include "queue/collector.h"

static bool give(void *data, ParcelId id, Outcome *outcome)
{
    Collector *collector = data;
    return window_resolve(collector->window, collector->options.destination, id, outcome,
                          collector->repeats);
}

static void give_up(void *data, const char *reason)
{
    Collector *collector = data;
    log_line(collector->options.log, "%s; what has no outcome yet is sent again", reason);
    window_give_up(collector->window, collector->options.destination, reason);
}

static bool keep(void *data)
{
    return window_keep(((Collector *)data)->window);
}

static void *run(void *data)
{
    Collector *collector = data;
    const Destination *destination = collector->options.destination;
    if (!collector->session)
        collector->session = destination->transport->open(&collector->options);
    Homecoming home = {.give = give, .give_up = give_up, .keep = keep, .data = collector};
    while (!collector->cancelled &&
           window_oldest_pending(collector->window, &home.oldest) == destination) {
        Outcome failure = {0};
        destination->transport->collect(collector->session, &home, &failure);
        if (failure.verdict != VERDICT_NONE && !collector->cancelled)
            window_halt(collector->window, &failure);
        outcome_clear(&failure);
    }
    collector->running = false;
    bell_ring(collector->bell, 0);
    return NULL;
}

bool collector_start(Collector *collector, Window *window, Bell *bell, SessionOptions options,
                     Repeats *repeats, GError **error)
{
    if (options.destination != collector->options.destination)
        collector_close_session(collector);
    options.cancelled = &collector->cancelled;
    collector->options = options;
    collector->window = window;
    collector->bell = bell;
    collector->repeats = repeats;
    collector->cancelled = false;
    collector->running = true;
    collector->thread = g_thread_try_new("collector", run, collector, NULL);
    if (collector->thread)
        return true;
    collector->running = false;
    return fail_for_want_of_a_thread(error);
}

bool collector_is_running(Collector *collector)
{
    if (collector->running)
        return true;
    g_clear_pointer(&collector->thread, g_thread_join);
    return false;
}

void collector_cancel(Collector *collector)
{
    collector->cancelled = true;
}

void collector_close_session(Collector *collector)
{
    if (collector->session)
        collector->session->transport->close(collector->session);
    collector->session = NULL;
}
