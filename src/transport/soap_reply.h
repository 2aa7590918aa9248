/* Opens the reply to a SOAP call: a fault decides, and otherwise the text that the dialect names.
 */
#pragma once

#include "transport/exchange.h"

/* Sets all of the outcome but `transmitted` and `retry_after`. */
void soap_judge_reply(const Exchange *exchange, EnvelopeReader *reader, Outcome *outcome);

/* Whether a connectivity test passed. Sets `*step` and, if it did not, the outcome's reason. */
bool soap_judge_echo(const Exchange *exchange, EnvelopeReader *reader, Step *step,
                     Outcome *outcome);
