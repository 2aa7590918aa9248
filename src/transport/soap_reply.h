/* Weighs a SOAP reply's status, fault and acknowledgement against each other:
 *
 * 1. A fault whose name has a meaning decides, whatever the status.
 * 2. Then a status that says more than "try later", such as 401 or 413.
 * 3. Then any other fault.
 * 4. Under a success status, the acknowledgement decides. Under 400 or 500 only a negative one
 *    does: a server that fails may not have kept what it accepted, and a duplicate beats a loss. */
#pragma once

#include "transport/envelope.h"
#include "transport/http.h"

typedef struct {
    const Destination *destination; /* its transport is a SOAP one */
    Span sent;                      /* the message, in UTF-8 */
    HttpReply reply;
} SoapExchange;

/* Sets all of the outcome but `transmitted` and `retry_after`. */
void soap_judge_reply(const SoapExchange *exchange, EnvelopeReader *reader, Outcome *outcome);
