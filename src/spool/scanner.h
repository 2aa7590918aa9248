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

/* When scanner_step() has something to do, on the monotonic clock, or NEVER. */
int64_t scanner_due_at(const Scanner *scanner);

/* Begins a round if one is due, opening the spool if it finds anything. Then takes in one batch. */
bool scanner_step(Scanner *scanner, Spool *spool, const IntakeRules *rules, GError **error)
    MUST_CHECK;
