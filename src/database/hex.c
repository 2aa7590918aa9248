#include "database/hex.h"

void hex_append(GString *out, Span bytes)
{
    size_t at = out->len;
    g_string_set_size(out, at + 2 * bytes.length);
    text_put_hex(out->str + at, bytes.data, bytes.length);
}

Span hex_decode(Span digits, Arena *arena)
{
    size_t length = digits.length / 2;
    char *bytes = arena_take(arena, length);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)(g_ascii_xdigit_value(digits.data[2 * i]) * 16 +
                          g_ascii_xdigit_value(digits.data[2 * i + 1]));
    return (Span){bytes, length};
}
