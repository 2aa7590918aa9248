/* The files in request/ that are not being sent, and why. Each reason is logged once. */
#pragma once

#include "spool/spool.h"

/* Starts zeroed. The scanner and the clerk may add at the same time. */
typedef struct {
    GMutex lock;
    GHashTable *files; /* NULL until loaded, and again when there are none */
    bool loaded;
    int64_t written; /* the time of the list that was loaded, as in a Stamp */
    bool changed;
    unsigned round;
} Held;

void held_clear(Held *held);
unsigned held_count(Held *held);

/* With a `stamp`, the reason is known to stand for as long as the file does not change. */
void held_add(Held *held, const Spool *spool, const char *name, const char *reason,
              const Stamp *stamp);

/* For onlookers: the reason in the list on disk, or NULL. */
const char *held_reason(Held *held, const Spool *spool, const char *name);

/* Holds the file again if the reason for this very stamp is known. */
bool held_again(Held *held, const char *name, const Stamp *stamp);
void held_doubt_all(Held *held);

/* Drops the files that were not held since the round began, and writes the list if it changed. */
void held_begin_round(Held *held);
void held_end_round(Held *held, const Spool *spool);
