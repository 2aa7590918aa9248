#include "util/xml.h"

#include <libxml/chvalid.h>
#include <stdint.h>

/* Signed, so that one comparison finds both the controls and the bytes beyond ASCII. */
typedef int8_t Block __attribute__((vector_size(16)));

#define NEEDS_CARE(bytes) (((bytes) < ' ') | ((bytes) == '&') | ((bytes) == '<') | ((bytes) == '>'))

/* The offset of the first byte from `at` on that is not plain ASCII text, or the length. */
static size_t skip_plain(Span text, size_t at)
{
    for (; at + sizeof(Block) <= text.length; at += sizeof(Block)) {
        Block block;
        uint64_t halves[2];
        memcpy(&block, text.data + at, sizeof block);
        block = NEEDS_CARE(block);
        memcpy(halves, &block, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    while (at < text.length && !NEEDS_CARE((int8_t)text.data[at]))
        at++;
    return at;
}

static const char *replacement_for(Span text, size_t at, XmlStyle style)
{
    if (style == XML_IN_CDATA)
        return at >= 2 && memcmp(text.data + at - 2, "]]>", 3) == 0 ? "]]><![CDATA[>" : NULL;
    switch (text.data[at]) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '\r':
        if (style == XML_CR_AS_IS)
            return NULL;
        return style == XML_CR_AS_LF ? "\n" : "&#xD;";
    default:
        return NULL;
    }
}

/* The length of the character at `at`, or 0 if XML cannot hold it. */
static size_t allowed_length(Span text, size_t at)
{
    gunichar character = g_utf8_get_char_validated(text.data + at, (gssize)(text.length - at));
    return xmlIsCharQ(character) ? (size_t)g_unichar_to_utf8(character, NULL) : 0;
}

size_t xml_append_rest(GString *out, Span text, size_t from, XmlStyle style)
{
    size_t copied = from;
    size_t at = from;
    while ((at = skip_plain(text, at)) < text.length) {
        const char *replacement = replacement_for(text, at, style);
        if (replacement) {
            string_append_span(out, (Span){text.data + copied, at - copied});
            g_string_append(out, replacement);
            copied = ++at;
            continue;
        }
        size_t length = allowed_length(text, at);
        if (length == 0)
            break;
        at += length;
    }
    string_append_span(out, (Span){text.data + copied, at - copied});
    return at;
}

bool xml_append_text(GString *out, Span text, size_t *forbidden_at)
{
    size_t at = xml_append_rest(out, text, 0, XML_CR_AS_REFERENCE);
    if (forbidden_at)
        *forbidden_at = at;
    return at == text.length;
}
