/* The frames of one sender that have not had their answers, in order. Belongs on the loop. */
#pragma once

#include "source/framing.h"

typedef struct {
    const Framing *framing;
    Door *door;
    Tenant *tenant;
    const Caller *caller;

    /* Says that there is something to do. It may clear the turns if none is at the door. */
    void (*on_progress)(void *owner);
    void *owner;

    /* The rest starts zeroed, and is for others only to read. */
    GQueue queue;
    size_t size;      /* of their frames */
    unsigned at_door; /* offered, and not yet welcomed */
    bool was_put_off; /* the owner resets this when it is time to offer again */
    bool is_cut_off;  /* one will never have an answer, so no later one may */
} Turns;

/* Takes the frame's text over. */
void turns_add(Turns *turns, const Frame *frame);

/* Hands those that wait to the door, unless earlier ones are still there. */
void turns_offer(Turns *turns);

/* Removes those at the front that are settled, and returns their answers; NULL if there are none.
 */
GString *turns_collect(Turns *turns);

/* None may be at the door. */
void turns_clear(Turns *turns);
