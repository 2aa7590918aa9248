/* Both ways between bytes and hexadecimal digits. */
#pragma once

#include "util/arena.h"

void hex_append(GString *out, Span bytes);
Span hex_decode(Span digits, Arena *arena);
