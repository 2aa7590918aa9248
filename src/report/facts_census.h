/* For facts.c: what waits in a folder and what has left it, from the journal and request/. */
#pragma once

#include "report/facts.h"
#include "spool/records.h"

/* Counted references, never changed. */
typedef struct {
    uint64_t waiting;
    uint64_t waiting_files;
    int64_t oldest_waiting_at;
    uint64_t inbox_files;
    int64_t oldest_in_inbox_at;
    Totals totals;
    GArray *held; /* of HeldFact, by name */
    GPtrArray *rejected_files;
    GError *error; /* if set, the rest is incomplete */

    GHashTable *counts; /* spare the next census reading the same files; may be NULL */
    int64_t good_until; /* on the monotonic clock: taking another before then would slow sending */
} Census;

Census *census_new(void);

/* `folder` is read-only, and gets its places opened. `facts` has all but the figures. `earlier`
 * may be NULL. */
Census *census_take(Folder *folder, const Facts *facts, const Census *earlier);
Census *census_ref(Census *census);
void census_unref(Census *census);
