#include "transport/mllp_frame.h"

#include "util/buffer.h"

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
    *reader = (MllpReader){.text = reader->text};
}

void mllp_reader_clear(MllpReader *reader)
{
    g_clear_pointer(&reader->text, string_free);
}

bool mllp_reader_next(MllpReader *reader, Span *input, Span *frame)
{
    GString *text = reader->text;
    while (input->length > 0) {
        char byte = *input->data;
        *input = (Span){input->data + 1, input->length - 1};
        if (byte == MLLP_START[0]) {
            g_string_truncate(text, 0);
            reader->in_frame = true;
        } else if (!reader->in_frame) {
            reader->stray_bytes += (unsigned char)byte > ' ';
        } else if (byte == MLLP_END[1] && text->len && text->str[text->len - 1] == MLLP_END[0]) {
            reader->in_frame = false;
            *frame = (Span){text->str, text->len - 1};
            return true;
        } else {
            g_string_append_c(text, byte);
        }
    }
    return false;
}
