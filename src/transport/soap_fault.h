/* What a SOAP fault means. The first of these decides:
 *
 * 1. A fault whose name has a meaning, whatever the status.
 * 2. A status that says more than "try later", such as 401 or 413.
 * 3. IZ Gateway's advice on retrying.
 *
 * Any other fault means "try later". */
#pragma once

#include "transport/exchange.h"

/* Sets the verdict, the reason and `suspect`, and returns the step that failed. */
Step soap_judge_fault(const Exchange *exchange, const Envelope *fault, Outcome *outcome);

/* As outcome_quote(). */
void soap_quote_fault(const Exchange *exchange, const Envelope *fault, Outcome *outcome);
