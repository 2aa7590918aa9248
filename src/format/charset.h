/* Turns a message's bytes into UTF-8, and says where they do not fit. */
#pragma once

#include "format/format.h"

#define UTF8_MARK "\xEF\xBB\xBF"

static inline Span without_utf8_mark(Span text)
{
    size_t mark = span_starts_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    return (Span){text.data + mark, text.length - mark};
}

/* Points `out` at the text in UTF-8: at the message's own bytes if `charset` is NULL, otherwise at
 * `scratch`, which is overwritten. Fails, naming the byte and its place, if it does not decode. */
bool message_as_utf8(const Message *message, GString *scratch, Span *out, GError **error);

/* UTF-8 `text` in `charset`, which is NULL for UTF-8. The error names the character that does not
 * fit, and its place in a message of that format. */
GString *message_encode(const Format *format, Span text, const char *charset, GError **error);

/* Such as "byte 0x0B in PID-5", for a reason; it holds no other content. `text` is the message's
 * text or what message_as_utf8() made of it, and `offset` lies inside it. */
char *message_describe_byte(const Message *message, Span text, size_t offset);

/* Replaces the content of `out` with `bytes` in UTF-8, of which it keeps no more than `kept` bytes.
 * Returns how many bytes were decoded: all, unless one does not fit, and none if iconv does not
 * know `charset`. */
size_t charset_decode(const char *charset, Span bytes, size_t kept, GString *out);

/* `text`, which is UTF-8, in `charset`; NULL if that cannot hold it exactly. */
GString *charset_encode(const char *charset, Span text);

/* How many bytes at the start are valid UTF-8, in which NUL is a character. */
size_t charset_count_utf8(Span bytes);

bool charset_is_ascii(Span bytes);

/* At most `most` bytes of `text` from `offset` on, not ending inside a character of UTF-8. `most`
 * must be 4 or more. */
Span charset_slice_utf8(Span text, size_t offset, size_t most);

/* Whether it is fit for iconv and for a header. iconv would take //IGNORE for leave to drop bytes,
 * and passes over other odd characters. */
bool charset_is_plain_name(const char *name);

/* Whether it is a plain name that iconv knows, of a charset that writes markup and delimiters as
 * ASCII does. */
bool charset_extends_ascii(const char *name);

/* The name, interned; NULL for UTF-8 and for NULL. */
const char *charset_unless_utf8(const char *name);
