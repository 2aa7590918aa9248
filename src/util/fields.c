#include "util/fields.h"

enum {
    DIGIT_BITS = 7,
    MORE = 1 << DIGIT_BITS,
};

void put_number(GString *out, uint64_t number)
{
    for (; number >= MORE; number >>= DIGIT_BITS)
        g_string_append_c(out, (char)(number | MORE));
    g_string_append_c(out, (char)number);
}

void put_string(GString *out, Span string)
{
    put_number(out, string.length);
    string_append_span(out, string);
}

Span get_span(Fields *fields, uint64_t length)
{
    fields->is_faulty |= length > fields->rest.length;
    if (fields->is_faulty)
        return span_of(NULL);
    Span span = {fields->rest.data, length};
    fields->rest = (Span){span.data + length, fields->rest.length - length};
    return span;
}

void get_bytes(Fields *fields, void *bytes, size_t length)
{
    Span span = get_span(fields, length);
    memcpy(memset(bytes, 0, length), span.data, span.length);
}

uint64_t get_number(Fields *fields)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && fields_remain(fields); shift += DIGIT_BITS) {
        uint8_t byte = (uint8_t)*get_span(fields, 1).data;
        number |= (uint64_t)(byte % MORE) << shift;
        if (byte < MORE)
            return number;
    }
    fields->is_faulty = true;
    return 0;
}

Span get_string(Fields *fields)
{
    return get_span(fields, get_number(fields));
}

GString *get_optional_string(Fields *fields)
{
    Span string = get_string(fields);
    return string.length > 0 ? g_string_new_len(string.data, (gssize)string.length) : NULL;
}
