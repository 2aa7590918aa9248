/* Takes things off the front of a span. A call that does not match leaves `rest` as it was. */
#pragma once

#include "util/text.h"

static inline Span span_from(Span span, size_t offset)
{
    return (Span){span.data + offset, span.length - offset};
}

bool take_char(Span *rest, char wanted);

/* Digits. A number too large for `*number` reads as UINT_MAX. */
bool take_number(Span *rest, unsigned *number);
