/* Writes a rejected HL7 message, under comments that say why. */
#include "format/charset.h"
#include "format/hl7_format.h"
#include "format/hl7_lines.h"

#define LINE_END "\r\n"
#define SLICE_SIZE ((size_t)16 * 1024)

/* A slice at a time, since escaping can make a line four times as long. */
static void write_printable(Sink out, Span line, GString *scratch)
{
    for (size_t at = 0; at < line.length;) {
        Span slice = charset_slice_utf8(line, at, SLICE_SIZE);
        text_append_printable(g_string_truncate(scratch, 0), slice);
        sink_write(out, span_of_string(scratch));
        at += slice.length;
    }
}

/* Each line becomes a comment, and all that the reader could take for a line end is escaped. */
static void write_comments(Sink out, const char *label, Span text)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (size_t start = 0, end = 0; start < text.length; start = ++end) {
        while (end < text.length && text.data[end] != '\r' && text.data[end] != '\n')
            end++;
        if (end == start)
            continue;
        sink_write(out, span_of("--- "));
        sink_write(out, span_of(label));
        write_printable(out, (Span){text.data + start, end - start}, scratch);
        sink_write(out, span_of(LINE_END));
        label = "";
    }
}

/* `target` is the next Sink. An LF in a field stays bare, which is what keeps it in its field. */
static void write_with_crlf(void *target, Span bytes)
{
    const Sink *out = target;
    for (const char *end; (end = memchr(bytes.data, '\r', bytes.length));) {
        size_t length = (size_t)(end - bytes.data);
        sink_write(*out, (Span){bytes.data, length});
        sink_write(*out, span_of(LINE_END));
        bytes = (Span){end + 1, bytes.length - length - 1};
    }
    sink_write(*out, bytes);
}

bool hl7_write_rejected(const Rejection *rejection, Sink out, GError **error)
{
    const Message *message = rejection->message;
    Span text = span_of_string(message->text);
    if (message->charset_by_mark && (message->oversize || !charset_is_ascii(text)))
        sink_write(out, span_of(UTF8_MARK));

    /* Segments without a header would otherwise join the message above. */
    if (message->start != 0 && !hl7_starts_header_line(text))
        sink_write(out, span_of("BTS" LINE_END));

    write_comments(out, "Rejected: ", span_of(rejection->reason));
    if (rejection->reply.length) {
        sink_write(out, span_of("--- Reply:" LINE_END));
        write_comments(out, "", rejection->reply);
    }

    if (!message->oversize)
        write_with_crlf(&out, text);
    else if (!hl7_copy(rejection->source, message->start, (Sink){write_with_crlf, &out}, error))
        return false;
    sink_write(out, span_of(LINE_END));
    return true;
}
