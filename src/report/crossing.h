/* Finds the two ends of hand-overs, by the numbers that messages get in a target's tray. */
#pragma once

#include "report/hit.h"

typedef struct {
    const char *folder; /* the target, interned */
    uint64_t number;
    int64_t near; /* the time of the end that is known */
    bool found;
} Crossing;

/* Both add to `hits`, and set `found`. `crossings` is of Crossing, all with one target. */

/* What became of those messages in the target. */
bool crossings_find_arrivals(GArray *crossings, GPtrArray *hits, GError **error) MUST_CHECK;

/* The messages of which `router` made them. */
bool crossings_find_departures(GArray *crossings, const char *router, GPtrArray *hits,
                               GError **error) MUST_CHECK;
