/* Tells a message that breaks the destination from a destination that is broken: when one message
 * keeps failing, another goes ahead of it as a probe, and then it is tried once more. */
#pragma once

#include "queue/delivery.h"
#include "spool/ledger.h"

/* Starts zeroed. */
typedef struct {
    Delivery *accused; /* NULL while there is no trial */
    Delivery *probe;
    bool probe_answered;
} Trial;

/* Whether `candidate`, one of the `open` deliveries, could be the probe. */
bool trial_admits(const Trial *trial, const Delivery *candidate);

/* Looks at the try that was just added to a delivery's note. This may begin or end a trial, and may
 * change the outcome. `alone` says that it is the first open delivery and no other is in flight. */
void trial_review(Trial *trial, Delivery *delivery, bool alone, Ledger *ledger);

/* A message that was lent comes back as a new one after each failure, and would never stand trial.
 * So the strikes of the last few are kept by their content. Starts zeroed. */
typedef struct {
    GArray *last; /* NULL until there is one */
} Suspects;

void suspects_clear(Suspects *suspects);

/* After a try, and before the first. */
void suspects_note(Suspects *suspects, const Delivery *delivery);
void suspects_recall(const Suspects *suspects, Delivery *delivery);
