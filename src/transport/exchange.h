/* A message and the HTTP reply to it, whose status and body are weighed against each other.
 * Under a success status, the acknowledgement decides. Under 400 or 500 only a negative one does: a
 * server that fails may not have kept what it accepted, and a duplicate beats a loss. */
#pragma once

#include "transport/envelope.h"
#include "transport/http.h"

typedef struct {
    const Destination *destination;
    Span sent; /* the message, in UTF-8 */
    HttpReply reply;
    Span sent_bytes; /* the message in its own charset; empty if that is UTF-8 */
} Exchange;

/* `content` is the HL7 taken from the reply's body, or why there is none; it is no fault. Sets all
 * of the outcome but `transmitted` and `retry_after`. */
void exchange_judge(const Exchange *exchange, const Envelope *content, Outcome *outcome);

/* Completes "the reply ...", for a body that is neither text nor a fault. */
const char *exchange_describe_unusable(EnvelopeKind kind, Span body);
