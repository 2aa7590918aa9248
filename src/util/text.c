#include "util/text.h"

Span span_trim(Span span)
{
    while (span.length > 0 && (unsigned char)span.data[0] <= ' ') {
        span.data++;
        span.length--;
    }
    while (span.length > 0 && (unsigned char)span.data[span.length - 1] <= ' ')
        span.length--;
    return span;
}

/* The length of the character that `text` starts with, or 0 if it could break or hide a line. */
static size_t printable_length(const char *text, size_t length)
{
    if ((unsigned char)*text < 0x80)
        return g_ascii_isprint(*text) ? 1 : 0;
    gunichar character = g_utf8_get_char_validated(text, (gssize)length);
    if (!g_unichar_validate(character))
        return 0;
    GUnicodeType type = g_unichar_type(character);
    if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
        type == G_UNICODE_PARAGRAPH_SEPARATOR)
        return 0;
    return (size_t)g_unichar_to_utf8(character, NULL);
}

static void append_code(GString *out, unsigned char byte, bool json)
{
    static const char digits[] = "0123456789ABCDEF";
    g_string_append(out, !json ? "\\x" : byte < 0x80 ? "\\u00" : "\\\\x");
    g_string_append_c(out, digits[byte >> 4]);
    g_string_append_c(out, digits[byte & 0xF]);
}

static void append_escaped(GString *out, Span text, bool json)
{
    size_t plain_from = 0;
    for (size_t at = 0; at < text.length;) {
        char byte = text.data[at];
        size_t length = printable_length(text.data + at, text.length - at);
        if (length > 0 && !(json && (byte == '"' || byte == '\\'))) {
            at += length;
            continue;
        }
        string_append_span(out, (Span){text.data + plain_from, at - plain_from});
        if (length > 0)
            g_string_append_c(g_string_append_c(out, '\\'), byte);
        else
            append_code(out, (unsigned char)byte, json);
        plain_from = ++at;
    }
    string_append_span(out, (Span){text.data + plain_from, text.length - plain_from});
}

void text_append_printable(GString *out, Span text)
{
    append_escaped(out, text, false);
}

char *text_printable(const char *text)
{
    GString *out = g_string_new(NULL);
    text_append_printable(out, span_of(text));
    return g_string_free(out, false);
}

void text_append_json(GString *out, Span text)
{
    g_string_append_c(out, '"');
    append_escaped(out, text, true);
    g_string_append_c(out, '"');
}

size_t text_line_at(Span text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, text.length); i++)
        line += text.data[i] == '\n';
    return line;
}

char *text_put_hex(char *out, const void *bytes, size_t count)
{
    for (const guint8 *byte = bytes; count > 0; count--, byte++) {
        *out++ = "0123456789abcdef"[*byte >> 4];
        *out++ = "0123456789abcdef"[*byte & 15];
    }
    *out = '\0';
    return out;
}

int text_compare_pointed_to(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
