/* Notices that outcomes which were to come home are long overdue. */
#pragma once

#include "queue/queue.h"

/* Starts zeroed. */
typedef struct {
    char *complaint; /* NULL while nothing is overdue */
    uint64_t answers;
    int64_t answered_at;
} Vigil;

void vigil_clear(Vigil *vigil);

/* After each step. Returns whether `Timeout` has passed with something pending and no progress. */
bool vigil_review(Vigil *vigil, const QueueState *state, const Settings *settings, Log *log);
