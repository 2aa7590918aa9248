/* smm.config.txt. Anyone may write to the file, so smm reads nothing outside its folder. */
#include "fuzz.h"

#include "config/settings.h"

#define MOST_FINDINGS 21

static Settings *load(Span text)
{
    g_free(fuzz_write(SETTINGS_NAME, text));
    return settings_load(fuzz_folder());
}

static void check_findings(const GPtrArray *findings)
{
    g_assert_cmpuint(findings->len, <=, MOST_FINDINGS);
    for (unsigned i = 0; i < findings->len; i++) {
        const char *finding = findings->pdata[i];
        g_assert_true(g_str_has_prefix(finding, SETTINGS_NAME ":"));
        g_assert_null(strpbrk(finding, "\r\n"));
    }
}

static void check_usable(const Settings *settings)
{
    check_findings(settings->faults);
    check_findings(settings->warnings);
    g_assert_true(*settings->label && *settings->charset && settings->shown_url);
    g_assert_true(settings->max_message_size > 0 && settings->concurrency > 0);
    g_assert_true(settings->settle_time >= 0 || settings->settle_time == SETTLE_TIME_UNSET);
    g_assert_cmpuint(settings->retry_schedule->len, >, 0);
    for (unsigned i = 0; i < settings->retry_schedule->len; i++)
        g_assert_cmpint(g_array_index(settings->retry_schedule, int64_t, i), >, 0);
    if (settings->faults->len > 0)
        return;

    g_assert_true(settings->format && settings->destinations->len > 0);
    const Destination *destination = settings->destinations->pdata[0];
    g_assert_true(destination->transport && *destination->url && destination->timeout > 0);
    g_assert_null(strpbrk(destination->url, "\r\n"));
}

static void check_same(const Settings *a, const Settings *b)
{
    g_assert_cmpuint(a->faults->len, ==, b->faults->len);
    g_assert_cmpuint(a->warnings->len, ==, b->warnings->len);
    g_assert_cmpstr(a->label, ==, b->label);
    g_assert_cmpuint(a->destinations->len, ==, b->destinations->len);
    for (unsigned i = 0; i < a->destinations->len; i++) {
        const Destination *first = a->destinations->pdata[i];
        const Destination *second = b->destinations->pdata[i];
        g_assert_cmpstr(first->url, ==, second->url);
        g_assert_cmpstr(first->user_id, ==, second->user_id);
        g_assert_cmpstr(first->password, ==, second->password);
    }
}

/* As a Windows editor would save it; NULL unless the text is plain UTF-8 with LF. */
static GString *resave(Span text, const char *charset)
{
    if (!g_utf8_validate_len(text.data, text.length, NULL) || memchr(text.data, '\r', text.length))
        return NULL;
    if (span_starts_with(text, "PK\3\4") || span_starts_with(text, "{\\rtf"))
        return NULL;
    g_autoptr(GString) marked = g_string_new(span_starts_with(text, "\uFEFF") ? "" : "\uFEFF");
    string_append_span(marked, text);
    g_string_replace(marked, "\n", "\r\n", 0);
    size_t length = 0;
    g_autofree char *saved = g_convert(marked->str, -1, charset, "UTF-8", NULL, &length, NULL);
    return g_string_new_len(saved, (gssize)length);
}

void fuzz(Span input, unsigned variant)
{
    static const char *const charsets[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    g_autoptr(Settings) settings = load(input);
    check_usable(settings);

    g_autoptr(GString) resaved = resave(input, FUZZ_PICK(&variant, charsets));
    if (!resaved)
        return;
    g_autoptr(Settings) again = load(span_of_string(resaved));
    check_same(settings, again);
}
