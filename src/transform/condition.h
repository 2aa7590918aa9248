/* The condition of a route: `*`, `PATH = value` or `xpath EXPRESSION`. Errors are predicates. */
#pragma once

#include "transform/question.h"

typedef struct Condition Condition;

/* A path must be one of `format`, or if that is NULL, of any. */
Condition *condition_new(Span text, const Format *format, GError **error);
void condition_free(Condition *condition);

/* A message, and what one test of it leaves for the next. */
typedef struct {
    Message *message;
    Witness *witness;
} Subject;

void subject_clear(Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

/* Fails if there is no telling. The error holds no content. */
bool condition_test(const Condition *condition, Subject *subject, bool *holds, GError **error);

/* False for `*`. */
bool condition_reads_message(const Condition *condition);
