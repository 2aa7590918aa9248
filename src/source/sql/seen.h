/* The rows within Overlap, as they were last sent: a hash of the key and one of the content. They
 * are stored as a log of pages, so that adding to it needs nothing in memory. */
#pragma once

#include "source/sql/notes.h"

typedef struct Seen Seen;

typedef struct {
    uint64_t key;
    uint64_t content;
} Sighting;

Seen *seen_new(Door *door, const char *table);
void seen_free(Seen *seen);

/* Takes about 20 bytes for each row. Only seen_add() and seen_forget() work without it. */
bool seen_load(Seen *seen, GError **error) MUST_CHECK;

/* Whether the row is as it was last sent. If so, it has been met. */
bool seen_matches(Seen *seen, Sighting row);

/* Whether it has matched or been added since loading. */
bool seen_was_met(const Seen *seen, uint64_t key);

/* `serial` must be greater each time. */
void seen_add(Seen *seen, const GArray *sightings, int64_t serial, Notes *notes);

/* After a whole scan: drops the rows that were not met, if it is worth the writing. */
bool seen_tidy(Seen *seen, Notes *notes, GError **error) MUST_CHECK;
bool seen_forget(Seen *seen, Notes *notes, GError **error) MUST_CHECK;
