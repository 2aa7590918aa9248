/* A connection: one folder, served by whichever thread calls connection_serve(). */
#pragma once

#include "spool/arrivals.h"
#include "tray/tray.h"

#include <stdint.h>

typedef struct Connection Connection;

typedef enum {
    SERVE_FOR_EVER,
    SERVE_ONCE,   /* for `run --once`: no retries, and the marker keeps the last status */
    SERVE_WISHES, /* as SERVE_ONCE, but sends nothing: for `smm skip` without a daemon */
} ServeMode;

typedef enum {
    STANDING_WELL,
    STANDING_OFF_DUTY, /* messages wait, as they are meant to */
    STANDING_TRY_LATER,
    STANDING_SETUP_PROBLEM,
    STANDING_LOCKED_OUT, /* another smm is serving the folder */
    STANDING_GONE,       /* the folder or its config is no longer there */
} Standing;

typedef struct {
    Standing standing;
    const char *problem; /* a sentence if there is one; good until the next connection_serve() */

    /* When to serve again even if nothing happens, on the monotonic clock, or NEVER. With
     * SERVE_ONCE, NEVER means that the connection is finished. */
    int64_t wake_at;

    /* "request" or "requests", and its inode, to know when to watch it anew; NULL if not open. */
    const char *request_folder;
    uint64_t request_inode;

    uint64_t accepted; /* since connection_new() */
    uint64_t rejected;
    unsigned held_files;
} Report;

/* Flags for connection_nudge(). */
typedef enum {
    NUDGE_REQUESTS = 1 << 0, /* something happened in request/ */
    NUDGE_SETTINGS = 1 << 1, /* something happened beside the config */
    NUDGE_SCAN = 1 << 2,     /* the timed scan: look at everything, and refresh the marker */
    NUDGE_RETRY = 1 << 3,    /* try now, and start the retry schedule again */
    NUDGE_STOP = 1 << 4,     /* for good: finish what is in flight, mark, unlock */
} Nudge;

/* These three never touch the disk or wait for it, and any thread may call them at any time.
 * `caller`, unless it is zeroed, is woken from any thread when the connection wants to be served.
 */
Connection *connection_new(const char *path, ServeMode mode, Waker caller);
Arrivals *connection_arrivals(Connection *connection);

/* A connection that is being served acts on this by itself. But it may be just about to return,
 * so serve it once more in any case. */
void connection_nudge(Connection *connection, unsigned nudges);

/* The nudges that it has yet to notice. One that is being served notices them at once, unless it
 * waits for its disk. Any thread may call. */
unsigned connection_unheeded(Connection *connection);

/* Does all that can be done now, and blocks for as long as that takes. Cheap when there is nothing
 * to do. One thread at a time. Returns within about 6 seconds of NUDGE_STOP unless a disk or a name
 * look-up hangs. */
Report connection_serve(Connection *connection);

/* Only after a connection_serve() that began after NUDGE_STOP, or that said STANDING_GONE; there is
 * then nothing left to close, so this cannot block. */
void connection_free(Connection *connection);
