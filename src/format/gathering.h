/* Keeps a message's text until it proves too large, and from then on only its beginning. */
#pragma once

#include "format/format.h"

typedef struct {
    GString *text;
    size_t limit;
    uint64_t size;
} Gathering;

Sink gathering_sink(Gathering *gathering);

/* A message that takes over the text. Past the limit it is `oversize`, and has that fault. */
Message *gathering_finish(Gathering *gathering, const Format *format);
