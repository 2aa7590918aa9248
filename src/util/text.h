/* Views of bytes, and safe ways to show text that came from outside. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Bytes that someone else owns. They may hold NUL and need not end in one. */
typedef struct {
    const char *data;
    size_t length;
} Span;

/* For "%.*s". */
#define SPAN_ARGUMENTS(span) (int)(span).length, (span).data

/* NULL gives the empty span. */
static inline Span span_of(const char *text)
{
    return text ? (Span){text, strlen(text)} : (Span){"", 0};
}

static inline Span span_of_string(const GString *text)
{
    return text ? (Span){text->str, text->len} : (Span){"", 0};
}

static inline Span span_of_gbytes(GBytes *bytes)
{
    return bytes ? (Span){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)} : span_of(NULL);
}

static inline bool span_equal(Span a, Span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool span_is(Span span, const char *text)
{
    return span_equal(span, span_of(text));
}

static inline bool span_starts_with(Span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return span.length >= length && memcmp(span.data, prefix, length) == 0;
}

static inline char *span_dup(Span span)
{
    return g_strndup(span.length ? span.data : "", span.length);
}

static inline void string_append_span(GString *string, Span span)
{
    g_string_append_len(string, span.data, (gssize)span.length);
}

static inline void string_free(GString *string)
{
    g_string_free(string, true);
}

/* As XML and JSON have it. */
static inline bool text_is_blank(int byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/* Drops the bytes up to 0x20 from both ends, as Java's trim() does. */
Span span_trim(Span span);

/* The number, from 1, of the line that holds the byte at `offset`. Lines end in LF. */
size_t text_line_at(Span text, size_t offset);

/* Appends `text` as one line of valid UTF-8: controls and stray bytes become \xNN. */
void text_append_printable(GString *out, Span text);
char *text_printable(const char *text);

/* Appends a quoted JSON string; stray bytes become the text \xNN. */
void text_append_json(GString *out, Span text);

/* Writes two lower-case digits for each byte, and a NUL. Returns the place of that. */
char *text_put_hex(char *out, const void *bytes, size_t count);

/* For sorting an array of strings into byte order. */
int text_compare_pointed_to(const void *a, const void *b);
