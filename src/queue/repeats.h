/* `Duplicate Window`, for messages that no source has screened. Only what was accepted is
 * remembered, so whatever was rejected can be sent again. */
#pragma once

#include "queue/delivery.h"
#include "tray/tray.h"

typedef struct {
    Tray *tray;
    int64_t window; /* 0 for none */
    Log *log;
} Repeats;

/* Gives the parcel of each delivery in `run` that repeats an accepted one its first answer, and
 * adds the others to `parcels`, up to the first that repeats one of them. */
void repeats_screen(const Repeats *repeats, GPtrArray *run, GPtrArray *parcels);

/* Once the transport has given its outcomes. */
void repeats_remember(const Repeats *repeats, GPtrArray *run);
void repeats_remember_one(const Repeats *repeats, const Delivery *delivery, const Outcome *outcome);
