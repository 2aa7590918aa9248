#include "alert/letter.h"

#include "report/json.h"
#include "util/clock.h"

enum {
    MOST_NAMED = 10,          /* under one headline */
    LONGEST_TEXT = 32 * 1024, /* roughly: it must fit in an environment variable */
    LONGEST_NAME = 60,        /* in the subject, in characters */
};

typedef struct {
    Letter *letter;
    GString *events;
    unsigned headlines;
} Draft;

static Letter *letter_begin(void)
{
    Letter *letter = g_new(Letter, 1);
    *letter = (Letter){false, g_string_new("smm on "), g_string_new(NULL), g_string_new(NULL),
                       g_ptr_array_new_with_free_func(g_free)};
    text_append_printable(letter->subject, span_of(g_get_host_name()));
    g_string_append(letter->subject, ": ");
    return letter;
}

void letter_free(Letter *letter)
{
    string_free(letter->subject);
    string_free(letter->text);
    string_free(letter->json);
    g_ptr_array_unref(letter->named);
    g_free(letter);
}

static Letter *letter_finish(Letter *letter, const char *events)
{
    GString *json = letter->json;
    json_put_open(json, NULL, '{');
    json_put_text(json, "host", g_get_host_name());
    json_put_text(json, "time", clock_text(g_get_real_time()).text);
    json_put_text(json, "subject", letter->subject->str);
    json_put_text(json, "text", letter->text->str);
    json_put_flag(json, "test", letter->is_test);
    json_put_open(json, "alerts", '[');
    g_string_append_printf(json, "%s]}\n", events);
    return letter;
}

static void add_event(GString *events, const Dossier *dossier, Condition condition, bool over)
{
    json_put_open(events, NULL, '{');
    json_put_text(events, "condition", condition_name(condition));
    json_put_text(events, "state", over ? "recovered" : "began");
    json_put_text(events, "path", dossier->path);
    json_put_text(events, "label", dossier->label);
    json_put_text(events, "detail", over ? "" : dossier->episodes[condition].detail);
    json_put_close(events, '}');
}

static void append_line(GString *text, const char *indent, const char *line)
{
    g_string_append(text, indent);
    text_append_printable(text, span_of(line));
    g_string_append_c(text, '\n');
}

static void name_connection(Letter *letter, const Dossier *dossier, const char *detail)
{
    g_autofree char *name = g_strdup_printf("%s (%s)", dossier->label, dossier->path);
    append_line(letter->text, "  ", name);
    if (detail)
        append_line(letter->text, "    ", detail);
    if (dossier->reachable &&
        !g_ptr_array_find_with_equal_func(letter->named, dossier->path, g_str_equal, NULL))
        g_ptr_array_add(letter->named, g_strdup(dossier->path));
}

static char *short_name(const GPtrArray *dossiers)
{
    if (dossiers->len > 1)
        return g_strdup_printf("%u connections", dossiers->len);
    g_autofree char *label = text_printable(((const Dossier *)dossiers->pdata[0])->label);
    return g_utf8_substring(label, 0, MIN(g_utf8_strlen(label, -1), LONGEST_NAME));
}

static void add_section(Draft *draft, const GPtrArray *dossiers, Condition condition, bool over)
{
    Letter *letter = draft->letter;
    const char *headline = condition_headline(condition, over);
    g_autofree char *who = short_name(dossiers);
    if (draft->headlines++ == 0)
        g_string_append_printf(letter->subject, "%s: %s", headline, who);
    g_string_append_printf(letter->text, "%s%s:\n", letter->text->len ? "\n" : "", headline);
    unsigned named = 0;
    for (unsigned i = 0; i < dossiers->len; i++) {
        Dossier *dossier = dossiers->pdata[i];
        add_event(draft->events, dossier, condition, over);
        if (named < MOST_NAMED && letter->text->len < LONGEST_TEXT) {
            name_connection(letter, dossier, over ? NULL : dossier->episodes[condition].detail);
            named++;
        }
    }
    if (named < dossiers->len)
        g_string_append_printf(letter->text, "  and %u more; see 'smm status'\n",
                               dossiers->len - named);
}

static void add_sections(Draft *draft, const GPtrArray *dossiers, unsigned channel, bool over)
{
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++) {
        g_autoptr(GPtrArray) concerned = g_ptr_array_new();
        for (unsigned i = 0; i < dossiers->len; i++) {
            const Episode *episode = &((Dossier *)dossiers->pdata[i])->episodes[condition];
            if ((over ? episode->recovery_owed : episode->beginning_owed) & channel)
                g_ptr_array_add(concerned, dossiers->pdata[i]);
        }
        if (concerned->len > 0)
            add_section(draft, concerned, condition, over);
    }
}

Letter *letter_new(const GPtrArray *dossiers, unsigned channel)
{
    g_autoptr(Letter) letter = letter_begin();
    g_autoptr(GString) events = g_string_new(NULL);
    Draft draft = {letter, events, 0};
    add_sections(&draft, dossiers, channel, false);
    add_sections(&draft, dossiers, channel, true);
    if (draft.headlines == 0)
        return NULL;
    if (draft.headlines > 1)
        g_string_append(letter->subject, ", and more");
    return letter_finish(g_steal_pointer(&letter), events->str);
}

Letter *letter_new_test(void)
{
    Letter *letter = letter_begin();
    letter->is_test = true;
    g_string_append(letter->subject, "Test");
    g_string_append(letter->text, "This is a test, sent by 'smm check --alerts'.\n");
    return letter_finish(letter, "");
}
