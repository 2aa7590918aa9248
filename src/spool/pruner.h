/* Applies Keep: goes through history/ and the outputs, a little at a time, and removes what is old
 * and not needed. Nothing depends on it, so trouble here is logged and stops nothing. */
#pragma once

#include "spool/spool.h"

typedef struct PruningRound PruningRound;

/* Starts zeroed. */
typedef struct {
    PruningRound *round; /* under way, or NULL */
    int64_t keep;        /* of the latest round */
    int64_t next_round_at;
} Pruner;

/* Does a slice of a round, if one is due; a `keep` of 0 means for ever. The spool must have been
 * recovered. Returns whether there is more to do now. */
bool pruner_step(Pruner *pruner, Spool *spool, int64_t keep);

/* Gives up the round under way, if any. Call before the spool is closed. */
void pruner_stop(Pruner *pruner, const Spool *spool);
