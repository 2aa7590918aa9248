/* The one way in which a server's free text enters a failure's reason. It may name any patient, so
 * it stands after BEFORE_DETAIL, where no log, status, metric or alert looks. */
#pragma once

#include "transport/transport.h"

/* Adds the start of `words` as one line, without the destination's passwords. Call once smm's own
 * reason is complete. The first quotation stands. */
void outcome_quote(Outcome *outcome, const Destination *destination, Span words);

/* The same for the body of a reply, less its markup if it is a web page or XML. */
void outcome_quote_body(Outcome *outcome, const Destination *destination, Span body);
