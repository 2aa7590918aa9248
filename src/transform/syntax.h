/* Takes the words of a rule off its front. A call that does not match leaves `rest` as it was. */
#pragma once

#include "util/error.h"
#include "util/text.h"

static inline Span span_from(Span span, size_t offset)
{
    return (Span){span.data + offset, span.length - offset};
}

/* Compares UTF-8 in any letter case. A stray byte equals nothing. */
bool span_equal_caseless(Span a, Span b);

bool take_char(Span *rest, char wanted);

/* Skips spaces, and gives what stands before the next one. Empty at the end. */
Span take_word(Span *rest);

/* Whole words, in any letter case and with any spaces between them. */
bool take_phrase(Span *rest, const char *phrase);

/* Digits. A number too large for `*number` reads as UINT_MAX. */
bool take_number(Span *rest, unsigned *number);

/* 'Text in quotes', in which '' is one quote. NULL if there is none, or it does not end. */
char *take_quoted(Span *rest);

/* Whether `text` is that phrase and no more. */
bool is_phrase(Span text, const char *phrase);
