/* How the HL7 that a registry sends back becomes the outcome of a message. */
#pragma once

#include "transport/transport.h"

/* `reply` is what is left once the transport's envelope is off, and `sent` is the message in the
 * same charset. Sets the verdict, the reason and `suspect`; and, if the verdict is "accepted" or
 * "rejected", `response` and `update`. */
void acknowledgement_judge(Span reply, Span sent, const Destination *destination, Outcome *outcome);
