/* What one sender brought, looked over and ready to be stored. */
#pragma once

#include "format/format.h"

typedef struct {
    const Format *format;
    GString *content;
    char *name;       /* what its request's name should end in: safe, and perhaps empty */
    uint64_t count;   /* of its messages */
    bool shares_file; /* it is one message, which reads the same between others */
} Bundle;

void bundle_clear(Bundle *bundle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bundle, bundle_clear)

/* Takes `content` over, and counts its messages. `name` is the sender's, or NULL. If `fault` is not
 * NULL, the messages are examined, and it gets a sentence about the first that cannot be sent, or
 * about there being none. Its code is EFBIG if that one is too large. */
Bundle bundle_of_bytes(const Format *format, GString *content, const char *name,
                       ReadOptions options, GError **fault);

/* The same for what must never be sent. It counts no message, and its name has it held. */
Bundle bundle_of_unusable(const Format *format, GString *content, const char *name);

/* The position past all that its format would take for messages. */
Position bundle_end(const Bundle *bundle);
