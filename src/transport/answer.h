/* One message of a registry's reply: what it says became of ours, and why. */
#pragma once

#include "format/hl7.h"
#include "transport/transport.h"

typedef struct {
    Span text; /* segments that end in CR */
    Hl7Delimiters delimiters;
    Span type; /* MSH-9.1 */
    Span msa;  /* the first; empty if there is none */
    Span id;   /* its MSA-2 */
} Answer;

/* The reply from its first MSH on, as trimmed segments that each end in CR. */
GString *answers_tidy(Span reply);

/* Takes the next message off the front of a tidied reply. */
bool answer_next(Span *rest, Answer *answer);

/* The first component of a field of one of its segments. */
Span answer_code(const Answer *answer, Span segment, unsigned field);

/* Before HL7 2.5, ERR-1 repeats. No more than so many are read. */
#define MOST_OLDER_ERRORS 20

/* In a reason. A bar, since the registry's words come from fields and so hardly ever hold one. */
#define BETWEEN_REMARKS " | "

/* Sets the verdict and the reason from an answer that has an MSA. */
void answer_judge(const Answer *answer, const AckType *type, Outcome *outcome);
