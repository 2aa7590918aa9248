#include "transport/mask.h"

#define MASK "***"
#define MAX_SHOWN_BYTES 300

/* Anything longer is no word, and may be the request in base64. */
#define MAX_WORD_BYTES 40

static bool is_word_character(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_isalnum(character) || g_unichar_ismark(character);
}

/* The first word from `at` on; empty at the end. %7C and its kin are not the start of a word. */
static Span next_word(const char *at)
{
    while (*at && !is_word_character(at)) {
        bool is_escape = at[0] == '%' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]);
        at = is_escape ? at + 3 : g_utf8_next_char(at);
    }
    const char *end = at;
    while (is_word_character(end))
        end = g_utf8_next_char(end);
    return (Span){at, (size_t)(end - at)};
}

/* Appends the words of `text` in one letter case, each followed by a space. */
static void add_words(GString *words, Span text)
{
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.length);
    for (Span word = next_word(valid); word.length; word = next_word(word.data + word.length)) {
        g_autofree char *folded = g_utf8_casefold(word.data, (gssize)word.length);
        g_string_append(words, folded);
        g_string_append_c(words, ' ');
    }
}

static void add_address_secrets(GString *words, const char *address)
{
    const char *scheme_end = strstr(address, "://");
    const char *login = scheme_end ? scheme_end + strlen("://") : address;
    const char *login_end = strrchr(login, '@');
    if (login_end)
        add_words(words, (Span){login, (size_t)(login_end - login)});
    add_words(words, span_of(strchr(address, '?')));
}

static GString *digits_of(Span text)
{
    GString *digits = g_string_new(NULL);
    for (size_t i = 0; i < text.length; i++)
        if (g_ascii_isdigit(text.data[i]))
            g_string_append_c(digits, text.data[i]);
    return digits;
}

static bool is_private(Span word, const GString *words, const GString *digits)
{
    if (word.length > MAX_WORD_BYTES)
        return true;
    /* Servers regroup numbers: 20200131 comes back as 2020-01-31T00:00. */
    g_autoptr(GString) number = digits_of(word);
    if (number->len >= 2 && strstr(digits->str, number->str))
        return true;
    if (g_ascii_isdigit(*word.data) && number->len < word.length) /* the 31T00 of that example */
        return true;
    g_autoptr(GString) needle = g_string_new(" ");
    add_words(needle, word);
    return strstr(words->str, needle->str) != NULL;
}

static char *without_password(Span text, const char *password)
{
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.length);
    if (!*password)
        return g_steal_pointer(&valid);
    /* What lies past the last piece is too far in to be shown. */
    g_auto(GStrv) pieces = g_strsplit(valid, password, MAX_SHOWN_BYTES);
    return g_strjoinv(MASK, pieces);
}

char *mask_private_words(Span text, Span message, const Destination *destination)
{
    g_autoptr(GString) words = g_string_new(" ");
    add_words(words, message);
    add_words(words, span_of(destination->password));
    add_address_secrets(words, destination->url);
    add_address_secrets(words, destination->proxy);
    g_autoptr(GString) digits = digits_of(message);

    g_autofree char *source = without_password(span_trim(text), destination->password);
    GString *shown = g_string_new(NULL);
    const char *at = source;
    while (*at && shown->len < MAX_SHOWN_BYTES) {
        Span word = next_word(at);
        for (; at < word.data && shown->len < MAX_SHOWN_BYTES; at = g_utf8_next_char(at))
            g_string_append_unichar(shown, g_ascii_iscntrl(*at) ? ' ' : g_utf8_get_char(at));
        if (at < word.data || word.length == 0)
            break;
        string_append_span(shown, is_private(word, words, digits) ? span_of(MASK) : word);
        at += word.length;
    }
    if (*at)
        g_string_append(shown, "...");
    return g_string_free(shown, false);
}
