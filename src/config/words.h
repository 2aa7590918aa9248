/* Matches what a person typed against a list of names. Letter case and spaces never count. */
#pragma once

#include "util/text.h"

/* The names in turn; NULL past the last. */
typedef const char *(*WordList)(size_t index);

bool word_is(Span typed, const char *name);

/* Sets `*index` if `typed` is in the list. */
bool words_find(WordList words, Span typed, size_t *index);

/* Such as "A, B, C". */
char *words_join(WordList words);

/* NULL if no name has a letter in common with what was typed. */
const char *words_nearest(WordList words, Span typed);

/* Such as: unknown key "Pasword"; the nearest known key is "Password". What was typed is quoted
 * only if it is a slip away from a name, since anything else may be part of a secret. */
char *words_describe_unknown(WordList words, const char *noun, Span typed);
