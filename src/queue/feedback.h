/* Passes the outcomes of received messages back to the tray, for the senders that wait for them. */
#pragma once

#include "queue/delivery.h"
#include "spool/spool.h"
#include "tray/tray.h"

/* Starts zeroed. */
typedef struct {
    GArray *outcomes;
    uint64_t passed;

    /* Of the parts of one message so far. */
    Outcome whole;
    bool incomplete;
} Feedback;

void feedback_clear(Feedback *feedback);

/* For each delivery that is filed, in file order. */
void feedback_add(Feedback *feedback, const Delivery *delivery);

/* After whole messages, and before the checkpoint that forgets them. */
bool feedback_flush(Feedback *feedback, Spool *spool, Tray *tray, GError **error) MUST_CHECK;
