/* SHA-256. */
#pragma once

#include "util/text.h"

typedef struct {
    char bytes[32];
} Digest;

/* Of two things together. Where the first ends counts too. */
Digest digest_of(Span first, Span second);

Digest digest_of_one(Span bytes);

static inline Span span_of_digest(const Digest *digest)
{
    return (Span){digest->bytes, sizeof digest->bytes};
}
