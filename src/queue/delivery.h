/* The unit of work: one message for one destination, from being read until it is filed. */
#pragma once

#include "spool/records.h"
#include "transform/plan.h"

typedef struct {
    Job *job;

    Copy copy;        /* all NULL in the delivery that marks the end of a job */
    bool more_follow; /* the same message has further destinations */

    Note note;
    bool recalled;  /* its outcome comes from the journal, so the outputs may have it already */
    bool withdrawn; /* its source has taken it back: it gets no outcome, and leaves no trace */

    /* The window's own. */
    GList place_in_file_order;
    GList place_among_open; /* or among those pending */
    size_t weight;
    uint64_t serial;   /* of its outcome, to tell when that has been synced */
    unsigned blockers; /* earlier open deliveries that it must not overtake */
    bool in_flight;
    Outcome early; /* that came home while it was still in flight */

    Parcel parcel; /* the lane's own */
} Delivery;

/* Takes over the copy. */
Delivery *delivery_new(Job *job, Copy copy, uint64_t ordinal);
void delivery_free(Delivery *delivery);

static inline bool delivery_is_done(const Delivery *delivery)
{
    return !delivery->copy.part || delivery->withdrawn ||
           verdict_is_final(delivery->note.outcome.verdict);
}

/* About how much memory it holds. */
size_t delivery_weigh(const Delivery *delivery);

/* Whether the two must go one after the other: they have one ordering key, or either has none. */
bool deliveries_conflict(const Delivery *a, const Delivery *b);

/* A person's wish to set aside the first waiting message, or the rest of its file. */
typedef struct {
    bool whole_file;
    bool located; /* until then, it means the first that it is offered */
    FileId file;
    uint64_t ordinal;
    uint64_t count;
} Skip;

void skip_locate(Skip *skip, const Delivery *first_waiting);

/* Rejects a waiting delivery if it has a fault or `skip`, which may be NULL, means it. */
bool delivery_reject_unsent(Delivery *delivery, Skip *skip);

/* Moves the outcome of one more try from the parcel to the note. */
void delivery_add_try(Delivery *delivery);

/* Once the verdict stands: rules may give another text when the message is read again. */
void delivery_note_what_was_sent(Delivery *delivery);

/* Takes over the real outcome of a try that is pending. Otherwise returns false: it is a repeat. */
bool note_resolve(Note *note, Outcome *outcome);
