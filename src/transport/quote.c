#include "transport/quote.h"

#include "format/charset.h"
#include "transport/censor.h"

#define MARKUP "<(script|style)\\b.*?(</\\1>|\\z)|<(?!!\\[)[/?!a-z][^>]*>?"

enum {
    MOST_READ = 64 * 1024,
    MOST_QUOTED = 2000,
};

static GString *as_one_line(const char *text)
{
    GString *line = g_string_new(NULL);
    for (; *text; text++)
        if (*text != ' ' && !g_ascii_iscntrl(*text))
            g_string_append_c(line, *text);
        else if (line->len > 0 && line->str[line->len - 1] != ' ')
            g_string_append_c(line, ' ');
    return line;
}

static char *without_markup(const char *text)
{
    g_autoptr(GRegex) markup = g_regex_new(MARKUP, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
    return g_regex_replace_literal(markup, text, -1, 0, " ", 0, NULL);
}

static void quote(Outcome *outcome, const Destination *destination, Span words, bool has_markup)
{
    if (strstr(outcome->reason, BEFORE_DETAIL))
        return;
    words.length = MIN(words.length, MOST_READ);
    g_autoptr(Censor) censor = censor_new(&destination, 1);
    g_autoptr(GString) censored = censor_apply(censor, words);
    g_autofree char *text = g_utf8_make_valid(censored->str, (gssize)censored->len);
    g_autofree char *bare = has_markup ? without_markup(text) : NULL;
    g_autoptr(GString) line = as_one_line(bare ? bare : text);
    Span whole = span_trim(span_of_string(line));
    Span shown = charset_slice_utf8(whole, 0, MOST_QUOTED);
    if (shown.length > 0)
        outcome_set(outcome, outcome->verdict, "%s" BEFORE_DETAIL "%.*s%s", outcome->reason,
                    SPAN_ARGUMENTS(shown), shown.length < whole.length ? "..." : "");
}

void outcome_quote(Outcome *outcome, const Destination *destination, Span words)
{
    quote(outcome, destination, words, false);
}

void outcome_quote_body(Outcome *outcome, const Destination *destination, Span body)
{
    quote(outcome, destination, body, span_starts_with(span_trim(body), "<"));
}
