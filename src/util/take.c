#include "util/take.h"

#include <stdint.h>

bool take_char(Span *rest, char wanted)
{
    if (!rest->length || rest->data[0] != wanted)
        return false;
    *rest = span_from(*rest, 1);
    return true;
}

bool take_number(Span *rest, unsigned *number)
{
    size_t count = 0;
    uint64_t value = 0;
    for (; count < rest->length && g_ascii_isdigit(rest->data[count]); count++)
        value = MIN(value * 10 + (unsigned)(rest->data[count] - '0'), UINT_MAX);
    if (!count)
        return false;
    *number = (unsigned)value;
    *rest = span_from(*rest, count);
    return true;
}
