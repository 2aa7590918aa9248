/* What door.c and doorman.c share. */
#pragma once

#include "source/door_keeper.h"
#include "util/digest.h"

typedef struct Doorman Doorman;

struct Door {
    DoorPlan plan;
    atomic_bool may_open;
    atomic_bool closing;
    atomic_bool turned_away; /* somebody found it shut, and wants to hear when it opens */
    _Atomic uint64_t passed;
    _Atomic uint64_t on_the_way; /* consignments that are not stored yet */
    _Atomic int64_t failed_until;

    GMutex lock;
    char *failure;

    void *listener;
    Doorman *doorman;

    _Atomic int signal;
    bool was_open;
    int64_t tried_at; /* the last trial write after a failure */

    GThread *poller;
    atomic_bool poll_ended;
    atomic_bool poll_works;
    bool poll_is_unfinished;
    Outcome poll_failure;
};

/* An offer of `content`, which it takes over. It points to the consignment's other parts, and to
 * `id`. `fault` is as for bundle_of_bytes(). */
Offer door_make_offer(const Door *door, const Consignment *consignment, GString *content,
                      Digest *id, GError **fault);

/* Shuts the door for a moment if this fails. */
bool door_deposit(Door *door, Deposit deposit, GError **error) MUST_CHECK;

Doorman *doorman_new(Door *door);

/* Says that `passed` has moved. */
void doorman_nudge(Doorman *doorman);

/* Once the door is closing: waits until everybody has an answer. */
void doorman_finish(Doorman *doorman);

/* On the loop. */
void doorman_give_answers(Doorman *doorman);
void doorman_free(Doorman *doorman);
