#include "format/charset.h"

#include "util/buffer.h"

#include <errno.h>
#include <iconv.h>

#define UTF8_MAX_LENGTH 4
#define STEP_SIZE ((size_t)64 * 1024)

/* With no input, writes the character that some charsets hold back in case an accent follows. */
static bool convert_some(iconv_t converter, char **in, size_t *in_left, GString *out)
{
    size_t used = out->len;
    size_t room = MIN(*in_left + *in_left / 4, STEP_SIZE) + 4 * (size_t)UTF8_MAX_LENGTH;
    g_string_set_size(out, used + room);
    char *next = out->str + used;
    bool needs_room = iconv(converter, in, in_left, &next, &room) == (size_t)-1 && errno == E2BIG;
    g_string_truncate(out, (size_t)(next - out->str));
    return needs_room;
}

size_t charset_decode(const char *charset, Span bytes, size_t kept, GString *out)
{
    g_string_truncate(out, 0);
    iconv_t converter = iconv_open("UTF-8", charset);
    if ((intptr_t)converter == -1)
        return 0;

    char *in = (char *)bytes.data;
    size_t in_left = bytes.length;
    while (convert_some(converter, &in, &in_left, out))
        g_string_truncate(out, kept);
    convert_some(converter, NULL, &(size_t){0}, out);
    g_string_truncate(out, kept);
    iconv_close(converter);
    return bytes.length - in_left;
}

GString *charset_encode(const char *charset, Span text)
{
    size_t length;
    g_autofree char *bytes =
        g_convert(text.data, (gssize)text.length, charset, "UTF-8", NULL, &length, NULL);
    return bytes ? g_string_new_len(bytes, (gssize)length) : NULL;
}

char *message_describe_byte(const Message *message, Span text, size_t offset)
{
    GString *words = g_string_new(NULL);
    g_string_printf(words, "byte 0x%02X in ", (unsigned char)text.data[offset]);
    message->format->name_place(text, offset, words);
    return g_string_free(words, false);
}

bool message_as_utf8(const Message *message, GString *scratch, Span *out, GError **error)
{
    Span text = span_of_string(message->text);
    if (!message->charset) {
        *out = text;
        return true;
    }

    size_t decoded = charset_decode(message->charset, text, SIZE_MAX, scratch);
    if (decoded < text.length) {
        g_autofree char *byte = message_describe_byte(message, text, decoded);
        return fail(error, "%s is not valid %s", byte, message->charset);
    }
    buffer_fit(scratch);
    *out = span_of_string(scratch);
    return true;
}

GString *message_encode(const Format *format, Span text, const char *charset, GError **error)
{
    if (!charset || charset_is_ascii(text))
        return g_string_new_len(text.data, (gssize)text.length);
    GString *encoded = charset_encode(charset, text);
    if (encoded)
        return encoded;

    size_t offset = 0;
    g_free(g_convert(text.data, (gssize)text.length, charset, "UTF-8", &offset, NULL, NULL));
    offset = offset < text.length ? offset : 0;
    g_autoptr(GString) place = g_string_new(NULL);
    format->name_place(text, offset, place);
    fail(error, "the character U+%04X in %s cannot be written in %s, the message's charset",
         g_utf8_get_char(text.data + offset), place->str, charset);
    return NULL;
}

size_t charset_count_utf8(Span bytes)
{
    const char *end = bytes.data + bytes.length;
    const char *at = bytes.data;
    while (!g_utf8_validate_len(at, (size_t)(end - at), &at) && *at == '\0')
        at++;
    return (size_t)(at - bytes.data);
}

bool charset_is_ascii(Span bytes)
{
    uint64_t seen = 0;
    size_t at = 0;
    for (uint64_t words[4]; at + sizeof words <= bytes.length; at += sizeof words) {
        memcpy(words, bytes.data + at, sizeof words);
        seen |= words[0] | words[1] | words[2] | words[3];
    }
    for (; at < bytes.length; at++)
        seen |= (unsigned char)bytes.data[at];
    return !(seen & UINT64_C(0x8080808080808080));
}

Span charset_slice_utf8(Span text, size_t offset, size_t most)
{
    Span slice = {text.data + offset, text.length - offset};
    if (slice.length <= most)
        return slice;
    slice.length = most;
    for (int back = 1; back < UTF8_MAX_LENGTH && (slice.data[slice.length] & 0xC0) == 0x80; back++)
        slice.length--;
    return slice;
}

bool charset_is_plain_name(const char *name)
{
    const size_t longest = 40;
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:");
    return length > 0 && !name[length] && length <= longest;
}

bool charset_extends_ascii(const char *name)
{
    const Span sample = span_of("<MSH|^&\r");
    g_autoptr(GString) decoded = g_string_new(NULL);
    return charset_is_plain_name(name) &&
           charset_decode(name, sample, SIZE_MAX, decoded) == sample.length &&
           span_equal(span_of_string(decoded), sample);
}

const char *charset_unless_utf8(const char *name)
{
    bool is_utf8 =
        !name || g_ascii_strcasecmp(name, "UTF-8") == 0 || g_ascii_strcasecmp(name, "UTF8") == 0;
    return is_utf8 ? NULL : g_intern_string(name);
}
