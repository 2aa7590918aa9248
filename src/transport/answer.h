/* One message of a registry's reply: what it says became of ours, and why. */
#pragma once

#include "format/hl7.h"
#include "transport/transport.h"

typedef struct {
    Span text; /* segments that end in CR */
    Hl7Delimiters delimiters;
    Span type; /* MSH-9.1 */
    Span msa;  /* the first; empty if there is none */
} Answer;

Answer answer_of(Span message);

/* The first component of a field of one of its segments. */
Span answer_code(const Answer *answer, Span segment, unsigned field);

/* Sets the verdict and the reason from an answer that has an MSA. */
void answer_judge(const Answer *answer, const AckType *type, Outcome *outcome);
