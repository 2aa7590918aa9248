/* `Duplicate Window`, for messages that no source has screened. Only what was accepted is
 * remembered, so whatever was rejected can be sent again. */
#pragma once

#include "queue/delivery.h"
#include "tray/tray.h"

/* Starts zeroed. Any thread may use it once the first three are set. */
typedef struct {
    Tray *tray;
    int64_t window; /* 0 for none */
    Log *log;

    GMutex lock;
    GHashTable *unsaved; /* from key to value, as GBytes; NULL if there are none */
} Repeats;

/* Stores what was remembered since the last time, with one sync. */
void repeats_save(Repeats *repeats);

/* Gives the parcel of each delivery in `run` that repeats an accepted one its first answer, and
 * adds the others to `parcels`, up to the first that repeats one of them. */
void repeats_screen(Repeats *repeats, GPtrArray *run, GPtrArray *parcels);

/* Once the transport has given its outcomes. */
void repeats_remember(Repeats *repeats, GPtrArray *run);
void repeats_remember_one(Repeats *repeats, const Delivery *delivery, const Outcome *outcome);
