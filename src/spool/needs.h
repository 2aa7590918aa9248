/* The outputs that pruning must leave, however old they are. */
#pragma once

#include "spool/spool.h"

typedef struct Needs Needs;

/* Looks at the ledger and at request/. A job that comes later has new files. */
Needs *needs_gather(const Spool *spool, GError **error);
void needs_free(Needs *needs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Needs, needs_free)

/* Whether the outputs of this name are a job's, or may be those of a rejected file in request/.
 * `begun_at` is the earliest of their times. */
bool needs_include(const Needs *needs, const char *output, int64_t begun_at);
