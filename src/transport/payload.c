#include "transport/payload.h"

#include "format/charset.h"
#include "util/buffer.h"
#include "util/xml.h"

#include <openssl/evp.h>

/* A multiple of three, so that base64 is padded only at its end. */
#define SLICE_SIZE ((size_t)30 * 1024)

/* Room for `size` more bytes and a NUL. The caller then truncates the string to what it wrote. */
static char *extend(GString *out, size_t size)
{
    size_t start = out->len;
    return g_string_set_size(out, start + size)->str + start;
}

void payload_append_form(GString *out, Span text)
{
    static const char hex[] = "0123456789ABCDEF";
    char *at = extend(out, 3 * text.length);
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (g_ascii_isalnum(byte) || byte == '.' || byte == '-' || byte == '_' || byte == '*') {
            *at++ = byte;
        } else if (byte == ' ') {
            *at++ = '+';
        } else {
            *at++ = '%';
            *at++ = hex[(uint8_t)byte / 16];
            *at++ = hex[(uint8_t)byte % 16];
        }
    }
    g_string_truncate(out, (size_t)(at - out->str));
}

bool payload_decode_form(GString *out, Span text)
{
    bool is_sound = true;
    for (size_t i = 0; i < text.length; i++) {
        const char *at = text.data + i;
        if (*at == '%' && i + 2 < text.length && g_ascii_isxdigit(at[1]) &&
            g_ascii_isxdigit(at[2])) {
            g_string_append_c(
                out, (char)(g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2])));
            i += 2;
        } else {
            g_string_append_c(out, *at == '+' ? ' ' : *at);
            is_sound &= *at != '%';
        }
    }
    return is_sound;
}

void payload_append_base64(GString *out, Span bytes)
{
    char *at = extend(out, (bytes.length + 2) / 3 * 4);
    EVP_EncodeBlock((uint8_t *)at, (const uint8_t *)bytes.data, (int)bytes.length);
}

static bool append_xml_slice(Payload *payload, XmlStyle style)
{
    size_t from = payload->encoded;
    size_t end = from + charset_slice_utf8(payload->text, from, SLICE_SIZE).length;
    payload->encoded =
        xml_append_rest(payload->piece, (Span){payload->text.data, end}, from, style);
    return payload->encoded == end;
}

static bool append_byte_slice(Payload *payload, void (*append)(GString *, Span))
{
    size_t length = MIN(payload->text.length - payload->encoded, SLICE_SIZE);
    append(payload->piece, (Span){payload->text.data + payload->encoded, length});
    payload->encoded += length;
    return true;
}

/* Fails with `encoded` at a character that XML forbids. */
static bool append_slice(Payload *payload)
{
    switch (payload->encoding) {
    case ENCODING_XML:
        return append_xml_slice(payload, XML_CR_AS_REFERENCE);
    case ENCODING_XML_RAW_CR:
        return append_xml_slice(payload, XML_CR_AS_IS);
    case ENCODING_XML_LF:
        return append_xml_slice(payload, XML_CR_AS_LF);
    case ENCODING_CDATA:
        return append_xml_slice(payload, XML_IN_CDATA);
    case ENCODING_FORM:
        return append_byte_slice(payload, payload_append_form);
    case ENCODING_BASE64:
        return append_byte_slice(payload, payload_append_base64);
    default:
        return append_byte_slice(payload, string_append_span);
    }
}

static bool write_next_piece(Payload *payload)
{
    g_string_truncate(payload->piece, 0);
    if (payload->encoded == 0)
        string_append_span(payload->piece, span_of_string(payload->before));
    bool allowed = append_slice(payload);
    if (payload->encoded == payload->text.length)
        string_append_span(payload->piece, span_of_string(payload->after));
    return allowed;
}

static Span piece_at(void *source, size_t offset)
{
    Payload *payload = source;
    if (offset == 0)
        payload->encoded = 0;
    write_next_piece(payload);
    return span_of_string(payload->piece);
}

bool payload_prepare(Payload *payload, const Message *message, Span utf8, HttpBody *body,
                     GError **error)
{
    bool own_bytes = payload->encoding == ENCODING_BASE64 || payload->encoding == ENCODING_NONE;
    payload->text = own_bytes ? span_of_string(message->text) : utf8;
    payload->encoded = 0;
    if (payload->encoding == ENCODING_CDATA) {
        g_string_append(payload->before, "<![CDATA[");
        g_string_prepend(payload->after, "]]>");
    }
    body->piece_at = piece_at;
    body->source = payload;
    do {
        if (!write_next_piece(payload)) {
            g_autofree char *byte = message_describe_byte(message, utf8, payload->encoded);
            return fail(error,
                        "%s is a character that XML forbids, so SOAP cannot carry it; remove it",
                        byte);
        }
        body->length += payload->piece->len;
    } while (payload->encoded < payload->text.length);
    if (body->length == payload->piece->len)
        body->whole = payload->piece->str;
    return true;
}

Payload payload_new(Encoding encoding)
{
    return (Payload){.encoding = encoding,
                     .before = g_string_new(NULL),
                     .after = g_string_new(NULL),
                     .piece = g_string_new(NULL)};
}

void payload_forget(Payload *payload)
{
    buffer_recycle(&payload->before);
    buffer_recycle(&payload->after);
    buffer_recycle(&payload->piece);
}

void payload_free(Payload *payload)
{
    string_free(payload->before);
    string_free(payload->after);
    string_free(payload->piece);
}
