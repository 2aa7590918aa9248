/* Looks for the words by which a registry gives a verdict that its codes do not show. */
#pragma once

#include "util/text.h"

typedef struct {
    const char *words;
    const char *after_number; /* if set, `words` must be followed by digits and then by this */
    const char *with;         /* if set, this must occur too, anywhere */
    bool exact_case;
} Phrase;

/* Whether `text` holds one of `phrases`, which end with a row without words, or are NULL.
 * `*found` is then the part of `text` that has its `words`. */
bool phrases_find(const Phrase *phrases, Span text, Span *found);
