#include "transport/mllp_frame.h"

#include "util/buffer.h"

enum {
    BEGINNING_SIZE = 4096, /* kept of an oversize frame */
};

bool mllp_find_frame_byte(Span text, size_t *offset)
{
    const char *start = memchr(text.data, MLLP_START[0], text.length);
    size_t length = start ? (size_t)(start - text.data) : text.length;
    const char *end = memchr(text.data, MLLP_END[0], length);
    *offset = end ? (size_t)(end - text.data) : length;
    return start || end;
}

void mllp_reader_reset(MllpReader *reader)
{
    buffer_recycle(&reader->text);
    *reader = (MllpReader){.text = reader->text, .limit = reader->limit};
}

void mllp_reader_clear(MllpReader *reader)
{
    g_clear_pointer(&reader->text, string_free);
}

static void keep(MllpReader *reader, Span bytes)
{
    GString *text = reader->text;
    size_t end_length = strlen(MLLP_END);
    reader->is_oversize |= reader->limit && text->len + bytes.length > reader->limit + end_length;
    string_append_span(text, bytes);
    if (!reader->is_oversize || text->len <= BEGINNING_SIZE + end_length)
        return;
    /* The last bytes stay too, since they may be the frame's end. */
    g_string_erase(text, BEGINNING_SIZE, (gssize)(text->len - BEGINNING_SIZE - end_length));
    buffer_fit(text);
}

static bool is_whole(const GString *text)
{
    return text->len >= strlen(MLLP_END) &&
           span_is((Span){text->str + text->len - strlen(MLLP_END), strlen(MLLP_END)}, MLLP_END);
}

/* How many of `bytes`, which hold no start, belong to the frame, its end included. */
static size_t length_within(const GString *text, Span bytes)
{
    if (text->len > 0 && text->str[text->len - 1] == MLLP_END[0] && *bytes.data == MLLP_END[1])
        return 1;
    const char *last = bytes.data + bytes.length - 1;
    for (const char *at = bytes.data; (at = memchr(at, MLLP_END[0], (size_t)(last - at))); at++)
        if (at[1] == MLLP_END[1])
            return (size_t)(at - bytes.data) + strlen(MLLP_END);
    return bytes.length;
}

bool mllp_reader_next(MllpReader *reader, Span *input, Span *frame)
{
    while (input->length > 0) {
        const char *start = memchr(input->data, MLLP_START[0], input->length);
        Span bytes = {input->data, start ? (size_t)(start - input->data) : input->length};
        if (bytes.length == 0) {
            buffer_recycle(&reader->text);
            reader->in_frame = true;
            reader->is_oversize = false;
            bytes.length = 1;
        } else if (reader->in_frame) {
            bytes.length = length_within(reader->text, bytes);
            keep(reader, bytes);
        } else {
            for (size_t i = 0; i < bytes.length; i++)
                reader->stray_bytes += (unsigned char)bytes.data[i] > ' ';
        }
        *input = (Span){input->data + bytes.length, input->length - bytes.length};
        if (reader->in_frame && is_whole(reader->text)) {
            reader->in_frame = false;
            g_string_truncate(reader->text, reader->text->len - strlen(MLLP_END));
            *frame = span_of_string(reader->text);
            return true;
        }
    }
    return false;
}

GString *mllp_reader_take(MllpReader *reader)
{
    GString *frame = reader->text;
    reader->text = g_string_new(NULL);
    return frame;
}
