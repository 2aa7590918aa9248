/* A connection's state on disk, while it is open. doc/spool.md numbers the states of a job. */
#pragma once

#include "spool/ledger.h"
#include "spool/names.h"
#include "spool/sync_group.h"

typedef struct {
    Folder folder;
    Ledger *ledger; /* NULL while there is no job */
    Log *log;
    SyncGroup syncs;
    unsigned changed_places;
    bool is_rooted;        /* the names of the places and of the journal are known to be durable */
    unsigned dropped_jobs; /* whose backup and request were both taken away */
    bool wants_listing;    /* request/ holds something that no listing has shown */
    bool taking_over;      /* the Java SMM left requests that have no job yet */

    /* Numbers in the tray: of the last message that is in a job, and of the last that is filed. */
    uint64_t taken;
    uint64_t passed;
    atomic_bool recalling; /* what a source has lent is withdrawn, not sent */
} Spool;

static inline int spool_place(const Spool *spool, Place place)
{
    return spool->folder.places[place];
}

/* Has the next spool_sync() cover the names in this place. */
void spool_changed(Spool *spool, Place place);

/* Makes durable the changed places, and the files that were added to `syncs`. */
bool spool_sync(Spool *spool, GError **error) MUST_CHECK;

/* The private names of a job's files. */
#define STAGED_COPY "copy"
#define STAGED_OFFER "offer"
#define STAGED_DONE "done"
Name staged_name(const Job *job, const char *kind);
Name staged_draft_name(const Job *job, uint64_t number);
Name staged_reasons_name(const Job *job, uint64_t number);
