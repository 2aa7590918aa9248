/* A remark without the values that differ from one message to the next. */
#pragma once

#include "util/text.h"

/* Stands for what was left out. */
#define GIST_GAP "…"

/* The words of the names and addresses in an HL7 message, or of all the values in any other; it
 * may be NULL. Each maps to whether it may be part of a patient's or relative's name. */
GHashTable *gist_personal_words(const char *message);

/* For a registry's words. Leaves out numbers and codes, what is quoted, the `personal` words, and
 * what is capitalized like a name; but not the words that errors are commonly made of, unless
 * they are capitalized and in the name. */
void gist_append(GString *out, Span remark, GHashTable *personal);

/* The same for each remark in a reason that answer_judge() gave, with the field that it is about.
 */
GStrv gists_of_remarks(const char *reason, GHashTable *personal);

/* For smm's own words, which hold no content of a message but in a quotation. Leaves out plain
 * numbers, and treats the quotation as a registry's words. */
void gist_append_own(GString *out, const char *sentence, GHashTable *personal);

/* What one of smm's sentences quotes: all between its first and last quote. Empty, at the end of
 * the sentence, if there is none. */
Span gist_quotation(const char *sentence);
