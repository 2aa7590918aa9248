/* Writing text into XML. */
#pragma once

#include "util/text.h"

/* Appends UTF-8 `text` as an element's content (not an attribute's), with CR as a reference so that
 * it survives parsing. Stops and fails at the first byte that is not UTF-8, or that starts a
 * character which XML forbids; `*forbidden_at`, unless NULL, is then its offset. */
G_GNUC_WARN_UNUSED_RESULT bool xml_append_text(GString *out, Span text, size_t *forbidden_at);
