/* Goes through request/, a little at a time, and takes in what is ready. */
#pragma once

#include "spool/held.h"
#include "spool/listing.h"
#include "spool/readiness.h"

typedef struct {
    Lookout lookout;
    Held held;

    /* The round under way, if any. */
    Listing *listing;
    unsigned position;
    bool held_back;
    bool lacked_room;

    int64_t next_round_at;
    int64_t earliest_round_at;
    bool expecting; /* a file is settling, and should be ready soon */
    char *no_room;  /* why a file cannot be backed up, or NULL; earlier ones are still sent */
} Scanner;

void scanner_init(Scanner *scanner, Arrivals *arrivals);
void scanner_clear(Scanner *scanner);

/* Asks for a new round. */
void scanner_wake(Scanner *scanner);

/* Forgets the round under way and all conclusions: for new rules, or after a disk error. */
void scanner_reset(Scanner *scanner);

/* When it has something to do, on the monotonic clock, or NEVER. */
int64_t scanner_due_at(const Scanner *scanner);

/* Begins a round if one is due, opening the spool if it finds anything. */
bool scanner_list(Scanner *scanner, Spool *spool, GError **error) MUST_CHECK;

/* Takes in one batch of the round under way, if any. */
bool scanner_take(Scanner *scanner, Spool *spool, const IntakeRules *rules, GError **error)
    MUST_CHECK;

/* Whether the next batch is large, and of names that no job has. It then touches nothing that the
 * clerk does, and can be taken beside it. */
bool scanner_has_fresh_batch(const Scanner *scanner, const Spool *spool);
