/* A connection's state, and what it amounts to for those who look on. For connection.c alone. */
#pragma once

#include "queue/connection.h"
#include "queue/duty.h"
#include "queue/herald.h"
#include "queue/reception.h"
#include "queue/settings_watch.h"
#include "queue/vigil.h"
#include "spool/lock.h"

struct Connection {
    char *path;
    ServeMode mode;
    Bell bell;
    Waker caller;
    Arrivals *arrivals;
    int64_t made_at;
    bool found_at_start;

    Log *log;
    Lock lock;
    Herald herald;
    SettingsWatch settings;
    Queue queue;
    QueueState state;
    Reception reception;
    Vigil vigil;

    Setback destination;
    Setback disk;
    int64_t warm_until;
    Duty duty;
    Skip skip;
    Skip recall; /* means no message */
    bool skipping;
    bool unattached;
    unsigned deferred; /* nudges that came while the folder could not be served */
    int64_t cancel_at; /* when to give up what is in flight, or 0 */

    /* Why sending is being wound down. */
    bool stopping;
    bool settings_ready;
    bool displaced; /* the folder, its lock or its config is not where it was */
};

static inline const Folder *folder_of(const Connection *connection)
{
    return &connection->queue.spool.folder;
}

/* These log the change. */
void standing_suffer_disk_error(Connection *connection, const GError *error);
void standing_suffer_failure(Connection *connection, const Outcome *failure);
void standing_get_over(Connection *connection, Setback *setback, const char *news);

/* `*problem` gets a sentence, or NULL. */
Standing standing_of(const Connection *connection, const char **problem);
Status standing_status(const Connection *connection);

/* Through the log, the notice and the marker. */
void standing_publish(Connection *connection, Status status);
