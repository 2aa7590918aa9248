/* The names in request/ that no job has, in byte order. */
#pragma once

#include "spool/spool.h"

typedef struct {
    GStringChunk *storage;
    GPtrArray *names;
    unsigned owned; /* how many other files there are that a job has */
} Listing;

/* Files that were dropped one after the other in order of name are listed without a gap. */
Listing *listing_take(const Spool *spool, GError **error);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)
