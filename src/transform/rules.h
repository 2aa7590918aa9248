/* A destination's Custom Transformations, compiled. doc/transformations.md has the language. */
#pragma once

#include "transport/transport.h"

Rules *rules_new(void);
void rules_free(Rules *rules);

/* Compiles one rule and appends it. The error says what is wrong and how to write it. It may name
 * the rule's path or command, but quotes no value, since that could be a secret. */
bool rules_add(Rules *rules, Span rule, GError **error) MUST_CHECK;

/* Whether a line seems meant as a rule. An assignment to a field counts even if its value is
 * faulty; prose such as "fix later" does not. */
bool rules_recognize(Span line);
