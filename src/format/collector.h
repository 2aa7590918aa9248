/* Keeps a message's text until it proves too large, and from then on only its beginning. */
#pragma once

#include "format/format.h"

typedef struct {
    GString *text;
    size_t limit;
    uint64_t size;
} Collector;

Sink collector_sink(Collector *collector);

/* A message that takes over the text. Past the limit it is `oversize`, and has that fault. */
Message *collector_finish(Collector *collector, const Format *format);
