/* Follows messages across folders: back to where each entered, and on to where each copy went.
 * Reads as trace.h does. */
#pragma once

#include "report/trace.h"

typedef struct {
    Hit *hit;
    unsigned depth; /* 0 where it entered; its copies follow, one deeper */
} Leg;

typedef struct {
    GArray *legs;  /* of Leg */
    char *trouble; /* the first thing that could not be read, or NULL */
} Journeys;

typedef enum {
    REACH_THESE_FOLDERS,
    REACH_ANY_TARGET,
} Reach;

/* Each hit is in the result once, in the order of its journey's first hit. Earlier legs are looked
 * for in `connections`, which are real paths and end with NULL. Never returns NULL. */
Journeys *journeys_follow(const GPtrArray *hits, const char *const *connections, Reach reach);
void journeys_free(Journeys *journeys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journeys, journeys_free)
