/* Reads the waiting jobs in order, and makes deliveries of their messages. */
#pragma once

#include "config/settings.h"
#include "queue/delivery.h"
#include "queue/planner.h"
#include "spool/backup.h"

typedef struct {
    Spool *spool;
    const Settings *settings;

    Job *job;
    BackupReader reader;
    Message *ahead; /* so that a job's end is known together with its last message */
    uint64_t ordinal;
    Planner *planner; /* or NULL */

    Job *lost; /* its backup is gone: nothing more comes until that is mended */
} Feed;

Feed feed_new(Spool *spool, const Settings *settings);

/* Hands the jobs back to the ledger. */
void feed_clear(Feed *feed);

/* Adds the deliveries of the next message, each with what the journal knows of it, and after a
 * job's last message the mark of its end. Adds nothing if no job is waiting. */
bool feed_next(Feed *feed, GPtrArray *deliveries, GError **error) MUST_CHECK;

ReadOptions read_options_of(const Settings *settings);
