#include "transport/mask.h"

#define MASK "***"
#define MAX_SHOWN_BYTES 300

/* Anything longer is no word, and may be the request in base64. */
#define MAX_WORD_BYTES 40
#define BASE64_DIGITS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/"

static bool is_word_character(const char *at, const char *end)
{
    gunichar character = g_utf8_get_char_validated(at, end - at);
    return g_unichar_validate(character) &&
           (g_unichar_isalnum(character) || g_unichar_ismark(character));
}

/* The first word from `at` on; empty at `end`. %7C and its kin are not the start of a word. */
static Span next_word(const char *at, const char *end)
{
    while (at < end && !is_word_character(at, end)) {
        bool is_escape =
            end - at >= 3 && at[0] == '%' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]);
        at += is_escape ? 3 : 1;
    }
    const char *after = at;
    while (after < end && is_word_character(after, end))
        after = g_utf8_next_char(after);
    return (Span){at, (size_t)(after - at)};
}

static char *fold(Span word)
{
    return g_utf8_casefold(word.data, (gssize)word.length);
}

/* The set of those words of `text` that could be shown, in one letter case. */
static GHashTable *first_words(Span text)
{
    GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *end = text.data + text.length;
    Span word = next_word(text.data, end);
    for (unsigned count = 0; word.length && count < MAX_SHOWN_BYTES; count++) {
        if (word.length <= MAX_WORD_BYTES)
            g_hash_table_add(words, fold(word));
        word = next_word(word.data + word.length, end);
    }
    return words;
}

static void strike_words(GHashTable *words, Span secret)
{
    const char *end = secret.data + secret.length;
    for (Span word = next_word(secret.data, end); word.length;
         word = next_word(word.data + word.length, end)) {
        /* Folding shortens a word to a third at most. */
        if (word.length > (size_t)3 * MAX_WORD_BYTES)
            continue;
        g_autofree char *folded = fold(word);
        g_hash_table_remove(words, folded);
    }
}

static void strike_address_secrets(GHashTable *words, const char *address)
{
    const char *scheme_end = strstr(address, "://");
    const char *login = scheme_end ? scheme_end + strlen("://") : address;
    const char *login_end = strrchr(login, '@');
    if (login_end)
        strike_words(words, (Span){login, (size_t)(login_end - login)});
    strike_words(words, span_of(strchr(address, '?')));
}

static GString *digits_of(Span text)
{
    GString *digits = g_string_new(NULL);
    for (size_t i = 0; i < text.length; i++)
        if (g_ascii_isdigit(text.data[i]))
            g_string_append_c(digits, text.data[i]);
    return digits;
}

static bool is_private(Span word, GHashTable *harmless, const GString *digits)
{
    if (word.length > MAX_WORD_BYTES)
        return true;
    /* Servers regroup numbers: 20200131 comes back as 2020-01-31T00:00. */
    g_autoptr(GString) number = digits_of(word);
    if (number->len >= 2 && strstr(digits->str, number->str))
        return true;
    if (g_ascii_isdigit(*word.data) && number->len < word.length) /* the 31T00 of that example */
        return true;
    g_autofree char *folded = fold(word);
    return !g_hash_table_contains(harmless, folded);
}

static char *without_password(Span text, const char *password)
{
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.length);
    if (span_of(password).length == 0)
        return g_steal_pointer(&valid);
    /* What lies past the last piece is too far in to be shown. */
    g_auto(GStrv) pieces = g_strsplit(valid, password, MAX_SHOWN_BYTES);
    return g_strjoinv(MASK, pieces);
}

/* The longer goes first, or a part of it would be left if it holds the other. */
static char *without_passwords(Span text, const char *one, const char *other)
{
    bool in_order = span_of(one).length >= span_of(other).length;
    g_autofree char *partly = without_password(text, in_order ? one : other);
    return without_password(span_of(partly), in_order ? other : one);
}

char *mask_private_words(Span text, Span message, const Destination *destination)
{
    g_autofree char *source =
        without_passwords(span_trim(text), destination->password, destination->other_id);
    const char *end = source + strlen(source);
    g_autoptr(GHashTable) harmless = first_words(span_of(source));
    strike_words(harmless, message);
    strike_words(harmless, span_of(destination->password));
    strike_words(harmless, span_of(destination->other_id));
    strike_address_secrets(harmless, destination->url);
    strike_address_secrets(harmless, destination->proxy);
    g_autoptr(GString) digits = digits_of(message);

    GString *shown = g_string_new(NULL);
    const char *at = source;
    while (*at && shown->len < MAX_SHOWN_BYTES) {
        Span word = next_word(at, end);
        for (; at < word.data && shown->len < MAX_SHOWN_BYTES; at = g_utf8_next_char(at))
            g_string_append_unichar(shown, g_ascii_iscntrl(*at) ? ' ' : g_utf8_get_char(at));
        if (at < word.data || word.length == 0)
            break;
        /* Its + and / would cut base64 into pieces short enough to pass for words. */
        size_t run = strspn(word.data, BASE64_DIGITS);
        if (run > MAX_WORD_BYTES)
            word.length = MAX(word.length, run);
        string_append_span(shown, is_private(word, harmless, digits) ? span_of(MASK) : word);
        at += word.length;
    }
    if (*at)
        g_string_append(shown, "...");
    return g_string_free(shown, false);
}
