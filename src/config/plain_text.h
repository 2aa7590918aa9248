/* Small text files as people's editors save them. They may hold secrets, so memory is wiped. */
#pragma once

#include "util/error.h"
#include "util/text.h"

enum {
    PLAIN_TEXT_LIMIT = 1024 * 1024,
};

/* A string that is wiped when it is freed. */
typedef char Secret;
void secret_free(Secret *secret);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secret, secret_free)

/* Errors in this file are predicates, such as "is not a regular file", to follow its name. */

/* All the bytes of a regular file, of which there may be `limit`. */
GBytes *plain_text_read(int fd, size_t limit, GError **error);

/* Turns UTF-16 into UTF-8, and drops a byte order mark and a final Ctrl-Z. Other bytes stay. */
Secret *plain_text_decode(GBytes *bytes, GError **error);

/* Gives the line at `*cursor`, trimmed, and moves past its LF, CRLF or CR. False at the end. */
bool plain_text_next_line(const char **cursor, Span *line);

/* The length of the control, space or invisible character that `text` starts with, or 0. */
size_t plain_text_blank(Span text);

/* Drops such characters from both ends. */
Span plain_text_trim(Span text);
