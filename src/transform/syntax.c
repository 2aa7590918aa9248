#include "transform/syntax.h"

#define NOT_A_CHARACTER ((gunichar)-1)

static gunichar take_folded(Span *rest)
{
    gunichar character = (unsigned char)rest->data[0];
    if (character < 0x80) {
        *rest = span_from(*rest, 1);
        return (gunichar)g_ascii_tolower((char)character);
    }
    character = g_utf8_get_char_validated(rest->data, (gssize)rest->length);
    if (!g_unichar_validate(character))
        return NOT_A_CHARACTER;
    *rest = span_from(*rest, (size_t)g_unichar_to_utf8(character, NULL));
    return g_unichar_tolower(g_unichar_toupper(character));
}

bool span_equal_caseless(Span a, Span b)
{
    while (a.length && b.length) {
        gunichar character = take_folded(&a);
        if (character == NOT_A_CHARACTER || character != take_folded(&b))
            return false;
    }
    return !a.length && !b.length;
}

Span take_word(Span *rest)
{
    *rest = span_trim(*rest);
    Span word = {rest->data, 0};
    while (word.length < rest->length && !g_ascii_isspace(word.data[word.length]))
        word.length++;
    *rest = span_trim(span_from(*rest, word.length));
    return word;
}

bool take_phrase(Span *rest, const char *phrase)
{
    Span after = *rest;
    for (Span wanted = span_of(phrase); wanted.length;)
        if (!span_equal_caseless(take_word(&wanted), take_word(&after)))
            return false;
    *rest = after;
    return true;
}

char *take_quoted(Span *rest)
{
    Span after = *rest;
    if (!take_char(&after, '\''))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    while (after.length) {
        char byte = after.data[0];
        after = span_from(after, 1);
        if (byte == '\'' && !take_char(&after, '\'')) {
            *rest = span_trim(after);
            return g_string_free(g_steal_pointer(&text), false);
        }
        g_string_append_c(text, byte);
    }
    return NULL;
}

bool is_phrase(Span text, const char *phrase)
{
    return take_phrase(&text, phrase) && !text.length;
}
