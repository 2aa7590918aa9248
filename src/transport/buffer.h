/* Strings that are reused from one message to the next. */
#pragma once

#include <glib.h>

#define BUFFER_KEPT_SIZE ((size_t)128 * 1024)

/* Empties `*buffer`, and gives its memory back if one huge message made it grow. */
static inline void buffer_recycle(GString **buffer)
{
    if ((*buffer)->allocated_len > BUFFER_KEPT_SIZE) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    g_string_truncate(*buffer, 0);
}
