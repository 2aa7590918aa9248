/* Strings that are reused from one message to the next. */
#pragma once

#include "util/text.h"

#define BUFFER_KEPT_SIZE ((size_t)128 * 1024)

/* Leaves an empty string in `*buffer`, giving its memory back if one huge message made it grow. */
static inline void buffer_recycle(GString **buffer)
{
    if (*buffer && (*buffer)->allocated_len <= BUFFER_KEPT_SIZE) {
        g_string_truncate(*buffer, 0);
        return;
    }
    g_clear_pointer(buffer, string_free);
    *buffer = g_string_new(NULL);
}
