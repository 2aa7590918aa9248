/* The end of a job: states 7 to 10. All of it follows the sync that filed the job. */
#pragma once

#include "spool/held.h"

/* Renames a sealed draft into request/, unless it is not there. */
bool retire_show_draft(Spool *spool, const Job *job, uint64_t number, GError **error) MUST_CHECK;

/* Removes the requests of filed jobs and forgets them. A job whose request must stay remains in the
 * ledger. */
bool retire_jobs(Spool *spool, Held *held, GPtrArray *jobs, GError **error) MUST_CHECK;

/* Tries again with the filed jobs that remain from earlier. */
bool retire_leftovers(Spool *spool, Held *held, GError **error) MUST_CHECK;

/* Renames a file from the stage into request/, under this name or the next that is free. */
bool retire_give_back(Spool *spool, const char *staged, const char *name, GError **error)
    MUST_CHECK;
