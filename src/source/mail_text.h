/* Finds messages in the text of a mail, among the words that people put around them. */
#pragma once

#include "format/format.h"

/* Joins the lines of format=flowed (RFC 3676). `deletes_space` is its DelSp. */
GString *mail_text_unflow(Span text, bool deletes_space);

/* `text` without the greeting before its messages and the signature after; empty if it holds none.
 * Fails if the mail program has broken their lines. */
bool mail_text_find(Span text, const Format *format, Span *messages, GError **error);
