/* Judges the HTTP reply to a message that is not HL7. There is no acknowledgement to read, so a
 * success status accepts it, unless the body is a web page or a SOAP fault. */
#pragma once

#include "transport/exchange.h"

/* Sets all of the parcel's outcome but `transmitted` and `retry_after`. */
void document_judge_reply(const Exchange *exchange, EnvelopeReader *reader, Parcel *parcel);

/* Sets the response, for a folder of that format. */
void document_keep_reply(Span body, const Format *format, Outcome *outcome);
