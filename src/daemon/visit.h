/* The blocking half of the daemon: what a worker does for one folder. From the moment that a visit
 * is submitted until it is taken back, nobody else may change it or read its results. */
#pragma once

#include "daemon/search.h"
#include "queue/connection.h"

#include <stdatomic.h>

typedef struct {
    char *path;
    bool is_root;
    bool wants_claim;
    Connection *connection; /* NULL for a root or a plain folder */
    bool is_last;           /* NUDGE_STOP came before this visit */
    Watch *folder_watch;
    Watch *request_watch;
    atomic_bool must_list; /* any thread may set this at any time */

    /* Kept from one visit to the next. */
    int claim;
    Stamp listed;
    bool served;

    /* Results: the report for a connection, otherwise the sighting. */
    Report report;
    Sighting sighting;
    bool claimed;
} Visit;

/* Takes a Visit, in the form of a pool's task. */
void visit_run(void *data);
