#include "format/gathering.h"

#include "util/buffer.h"

#include <inttypes.h>

enum {
    OVERSIZE_HEAD = 4096
}; /* enough for the labels */

static void gather(void *target, Span bytes)
{
    Gathering *gathering = target;
    gathering->size += bytes.length;
    if (gathering->size > gathering->limit)
        bytes.length = MIN(bytes.length, OVERSIZE_HEAD - MIN(gathering->text->len, OVERSIZE_HEAD));
    string_append_span(gathering->text, bytes);
}

Sink gathering_sink(Gathering *gathering)
{
    return (Sink){gather, gathering};
}

Message *gathering_finish(Gathering *gathering, const Format *format)
{
    if (gathering->size <= gathering->limit) {
        buffer_fit(gathering->text);
        return message_new(format, g_steal_pointer(&gathering->text));
    }
    g_autoptr(GString) gathered = g_steal_pointer(&gathering->text);
    Message *message = message_new(
        format, g_string_new_len(gathered->str, (gssize)MIN(gathered->len, OVERSIZE_HEAD)));
    message->oversize = true;
    message->fault = g_strdup_printf("the message has %" PRIu64 " bytes, but Max Message Size is "
                                     "%zu; shorten it, or raise that key",
                                     gathering->size, gathering->limit);
    return message;
}
