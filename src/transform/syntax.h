/* Takes the words of a rule off its front. A call that does not match leaves `rest` as it was. */
#pragma once

#include "util/error.h"
#include "util/take.h"

/* Compares UTF-8 in any letter case. A stray byte equals nothing. */
bool span_equal_caseless(Span a, Span b);

/* Skips spaces, and gives what stands before the next one. Empty at the end. */
Span take_word(Span *rest);

/* Whole words, in any letter case and with any spaces between them. */
bool take_phrase(Span *rest, const char *phrase);

/* 'Text in quotes', in which '' is one quote. NULL if there is none, or it does not end. */
char *take_quoted(Span *rest);

/* Whether `text` is that phrase and no more. */
bool is_phrase(Span text, const char *phrase);
