/* Horspool's search, on pairs of bytes. */
#include "report/needle.h"

#include <stdint.h>

static char *in_case(Span text, gunichar (*convert)(gunichar))
{
    char *copy = span_dup(text);
    for (char *at = copy; at < copy + text.length; at++) {
        gunichar letter = g_utf8_get_char_validated(at, -1);
        if (g_unichar_validate(letter) &&
            g_unichar_to_utf8(convert(letter), NULL) == g_unichar_to_utf8(letter, NULL))
            g_unichar_to_utf8(convert(letter), at);
    }
    return copy;
}

static uint8_t hash_pair(const char *pair)
{
    return (uint8_t)((uint8_t)pair[0] * 8 + (uint8_t)pair[1]);
}

Needle *needle_new(Span text)
{
    Needle *needle = g_new(Needle, 1);
    needle->length = text.length;
    needle->lower = in_case(text, g_unichar_tolower);
    needle->upper = in_case(text, g_unichar_toupper);
    for (size_t i = 0; i < G_N_ELEMENTS(needle->shifts); i++)
        needle->shifts[i] = text.length - 1;
    const char *cases[] = {needle->lower, needle->upper};
    for (size_t i = 0; i + 2 <= text.length; i++)
        for (unsigned mix = 0; mix < 4; mix++)
            needle->shifts[hash_pair((char[]){cases[mix / 2][i], cases[mix % 2][i + 1]})] =
                text.length - 2 - i;
    return needle;
}

void needle_free(Needle *needle)
{
    g_free(needle->lower);
    g_free(needle->upper);
    g_free(needle);
}

bool needle_starts(const Needle *needle, Span text)
{
    if (text.length < needle->length)
        return false;
    /* All the bytes of a letter must be of one case. */
    bool lower = true, upper = true;
    for (size_t i = 0; i < needle->length && (lower || upper); i++) {
        bool starts_letter = (text.data[i] & 0xC0) != 0x80;
        lower = (lower || starts_letter) && text.data[i] == needle->lower[i];
        upper = (upper || starts_letter) && text.data[i] == needle->upper[i];
    }
    return lower || upper;
}

const char *needle_find(const Needle *needle, Span text)
{
    const size_t longest = needle->length - 1;
    for (size_t end = needle->length; end <= text.length;) {
        size_t shift = needle->shifts[hash_pair(text.data + end - 2)];
        /* The usual case. As a branch, it lets the processor run ahead of the look-up. */
        if (G_LIKELY(shift == longest)) {
            end += longest;
            continue;
        }
        Span place = {text.data + end - needle->length, needle->length};
        if (shift == 0 && needle_starts(needle, place))
            return place.data;
        end += MAX(shift, 1);
    }
    return NULL;
}
