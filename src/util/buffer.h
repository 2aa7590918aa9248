/* Keeps large strings from holding more memory than they need. */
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

/* Gives back the room that a large string has to spare. It grows by doubling, so that can be half.
 */
static inline void buffer_fit(GString *buffer)
{
    if (buffer->allocated_len <= BUFFER_KEPT_SIZE)
        return;
    buffer->allocated_len = buffer->len + 1;
    buffer->str = g_realloc(buffer->str, buffer->allocated_len);
}
