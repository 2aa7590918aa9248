#include "format/collector.h"

#include "util/buffer.h"

#include <inttypes.h>

enum {
    OVERSIZE_HEAD = 4096
}; /* enough for the labels */

static void collect(void *target, Span bytes)
{
    Collector *collector = target;
    collector->size += bytes.length;
    if (collector->size > collector->limit)
        bytes.length = MIN(bytes.length, OVERSIZE_HEAD - MIN(collector->text->len, OVERSIZE_HEAD));
    string_append_span(collector->text, bytes);
}

Sink collector_sink(Collector *collector)
{
    return (Sink){collect, collector};
}

Message *collector_finish(Collector *collector, const Format *format)
{
    if (collector->size <= collector->limit) {
        buffer_fit(collector->text);
        return message_new(format, g_steal_pointer(&collector->text));
    }
    g_autoptr(GString) collected = g_steal_pointer(&collector->text);
    Message *message = message_new(
        format, g_string_new_len(collected->str, (gssize)MIN(collected->len, OVERSIZE_HEAD)));
    message->oversize = true;
    message->fault = g_strdup_printf("the message has %" PRIu64 " bytes, but Max Message Size is "
                                     "%zu; shorten it, or raise that key",
                                     collector->size, collector->limit);
    return message;
}
