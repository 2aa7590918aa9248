/* Somewhere to stream bytes to. */
#pragma once

#include "util/text.h"

/* A sink that fails remembers it and tells its owner, so writers need not check. */
typedef struct {
    void (*write)(void *target, Span bytes);
    void *target;
} Sink;

static inline void sink_write(Sink sink, Span bytes)
{
    sink.write(sink.target, bytes);
}

static inline void sink_append_to_string(void *string, Span bytes)
{
    string_append_span(string, bytes);
}

static inline Sink sink_of_string(GString *string)
{
    return (Sink){sink_append_to_string, string};
}
