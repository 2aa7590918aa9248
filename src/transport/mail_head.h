/* Writes the headers of a mail. */
#pragma once

#include "util/text.h"

/* Whether it is a bare address in ASCII, and so safe in a header or a command. */
bool mail_is_address(const char *text);

typedef struct {
    const char *from; /* these pass mail_is_address() */
    char **to;
    const char *id;      /* what Message-ID has before its @ */
    const char *subject; /* one line of UTF-8 */
} MailHead;

/* All but the headers of MIME. The last has no line end. */
void mail_head_append(GString *out, MailHead head);
