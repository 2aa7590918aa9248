/* What the tests of any format's files share. */
#pragma once

#include "test_hl7_support.h"

/* An array of Message, each examined. */
GPtrArray *examined_in(const Format *format, Span file, size_t max_message_size);

/* Compares what texts_of() makes of the file. Also checks that it reads the same from memory, and
 * that each message is found, and copied, from its own position. */
void check_cuts(const Format *format, Span file, const char *expected);

/* The file holds one message, with a fault that holds `words`, and never the word "secret". */
void check_fault(const Format *format, Span file, const char *words);

/* `expected` has the values at a path in the file's first message, with "/" after each. */
void check_field(const Format *format, const char *file, const char *path, const char *expected);
