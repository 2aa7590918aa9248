#include "transport/phrase.h"

static bool is_at(Span text, size_t offset, const char *words, bool exact_case)
{
    for (; *words; words++, offset++) {
        if (offset == text.length)
            return false;
        char byte = text.data[offset];
        if (exact_case ? byte != *words : g_ascii_toupper(byte) != g_ascii_toupper(*words))
            return false;
    }
    return true;
}

static bool is_number_at(Span text, size_t offset, const Phrase *phrase)
{
    size_t end = offset;
    while (end < text.length && g_ascii_isdigit(text.data[end]))
        end++;
    return end > offset && is_at(text, end, phrase->after_number, phrase->exact_case);
}

static bool find_words(const Phrase *phrase, Span text, Span *found)
{
    size_t length = strlen(phrase->words);
    for (size_t at = 0; at < text.length; at++) {
        if (is_at(text, at, phrase->words, phrase->exact_case) &&
            (!phrase->after_number || is_number_at(text, at + length, phrase))) {
            *found = (Span){text.data + at, length};
            return true;
        }
    }
    return false;
}

bool phrases_find(const Phrase *phrases, Span text, Span *found)
{
    for (const Phrase *phrase = phrases; phrase && phrase->words; phrase++) {
        Phrase companion = {phrase->with, .exact_case = phrase->exact_case};
        if ((!phrase->with || find_words(&companion, text, found)) &&
            find_words(phrase, text, found))
            return true;
    }
    return false;
}
