/* How the HL7 that a registry sends back becomes the outcome of a message. */
#pragma once

#include "transport/answer.h"

/* `reply` is what is left once the transport's envelope is off, and `sent` is the message in the
 * same charset. Sets the verdict, the reason and `suspect`; and, if the verdict is "accepted" or
 * "rejected", `response` and `update`. */
void acknowledgement_judge(Span reply, Span sent, const Destination *destination, Outcome *outcome);

/* The rest is for a transport that must itself tell when the reply is whole. */

/* How well a message of the reply answers the one sent; the best is judged. */
typedef enum {
    FIT_NO_MESSAGE,
    FIT_NO_MSA,
    FIT_FOREIGN_ID,
    FIT_LOOSE_COMMIT,
    FIT_LOOSE,
    FIT_EXACT_COMMIT,
    FIT_EXACT,
} Fit;

/* An MSH field of the message that was sent, trimmed. */
Span acknowledgement_sent_field(Span sent, unsigned number);

Fit acknowledgement_fit(const Answer *answer, Span sent_id, bool match_control_id);

/* Whether `reply` is the mere word by which this destination accepts a message. */
bool acknowledgement_is_bare(Span reply, const Destination *destination);
