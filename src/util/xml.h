/* Writing text into XML. */
#pragma once

#include "util/text.h"

/* Appends UTF-8 `text` as an element's content (not an attribute's), with CR as a reference so that
 * it survives parsing. Stops and fails at the first byte that is not UTF-8, or that starts a
 * character which XML forbids; `*forbidden_at`, unless NULL, is then its offset. */
G_GNUC_WARN_UNUSED_RESULT bool xml_append_text(GString *out, Span text, size_t *forbidden_at);

/* A parser reads a CR that is not a reference as LF. */
typedef enum {
    XML_CR_AS_REFERENCE,
    XML_CR_AS_IS,
    XML_CR_AS_LF,
    XML_IN_CDATA, /* the caller opens and closes the section */
} XmlStyle;

/* As xml_append_text(), for `text` whose first `from` bytes are written already. Returns the offset
 * at which it stopped: the length, unless XML cannot hold what is there. */
size_t xml_append_rest(GString *out, Span text, size_t from, XmlStyle style);
