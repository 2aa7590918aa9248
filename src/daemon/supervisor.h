/* The supervisor: finds the connections under some roots and sees that each is served. */
#pragma once

#include "queue/connection.h"

#include <glib.h>

/* How a run ended, from best to gravest. */
typedef enum {
    ENDING_WELL,          /* all accepted or nothing to do; a daemon that was told to stop */
    ENDING_LEFTOVERS,     /* something was rejected or held */
    ENDING_LOCKED_OUT,    /* another smm is serving these folders */
    ENDING_TRY_LATER,     /* also for SERVE_ONCE cut short by a signal */
    ENDING_SETUP_PROBLEM, /* also for SERVE_ONCE with a missing root or no connection */
} Ending;

typedef struct {
    Ending ending;
    unsigned connections;
    uint64_t accepted; /* in this run, over all connections */
    uint64_t rejected;
    bool interrupted; /* a signal told it to stop */

    /* Threads are stuck, on a hung disk for example: the caller must leave with _exit(). */
    bool stuck;
} Summary;

/* Gets one sentence for the operator, without a line end, on the thread of supervisor_run(). */
typedef void (*Notify)(const char *sentence);

/* Prepares the process: signals, limits, libraries. Call it once, before any thread is started. */
void supervisor_init(void);

/* Serves the connections under `roots`, a list that ends in NULL, until SIGTERM or SIGINT or, with
 * SERVE_ONCE, until each has done what it can. `notify` may be NULL. May be called again, but by
 * one thread at a time. */
Summary supervisor_run(const char *const *roots, ServeMode mode, Notify notify);
