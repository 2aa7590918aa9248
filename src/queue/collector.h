/* The thread that waits for the outcomes of pending deliveries, and its session. */
#pragma once

#include "queue/window.h"

/* Starts zeroed. */
typedef struct {
    GThread *thread;
    atomic_bool running;
    atomic_bool cancelled;
    Window *window;
    Bell *bell;
    Repeats *repeats;
    SessionOptions options;
    Session *session;
} Collector;

/* It runs until nothing is pending, and then rings the bell. `options` lacks only `cancelled`. */
bool collector_start(Collector *collector, Window *window, Bell *bell, SessionOptions options,
                     Repeats *repeats, GError **error) MUST_CHECK;
bool collector_is_running(Collector *collector);
void collector_cancel(Collector *collector);

/* Only while it is not running. */
void collector_close_session(Collector *collector);
