#include "transform/apply.h"

#include "format/charset.h"
#include "transform/actions.h"
#include "transform/syntax.h"

#define MASK "***"
#define DATE_LENGTH 8
#define BIRTH_DATE_FIELD 7
#define CONTROL_ID_FIELD 10

/* In a date written as the number YYYYMMDD. */
#define YEAR 10000
#define MONTH 100

static void (*const actions[])(Run *run, const Rule *rule) = {
    [ACTION_ASSIGN] = action_assign,
    [ACTION_CLEAR] = action_clear,
    [ACTION_CLEAN] = action_clean,
    [ACTION_FIX] = action_fix,
    [ACTION_INSERT] = action_insert,
    [ACTION_REMOVE_SEGMENT] = action_remove_segment,
    [ACTION_REMOVE_OBSERVATION] = action_remove_observation,
    [ACTION_REMOVE_EMPTY_OBSERVATIONS] = action_remove_empty_observations,
    [ACTION_REMOVE_REPEAT] = action_remove_repeat,
    [ACTION_REMOVE_GROUPS] = action_remove_groups,
    [ACTION_ADD_FUNDING] = action_add_funding,
};

static void run_open(Run *run, const Occasion *occasion)
{
    *run = (Run){
        .destination = occasion->destination,
        .file_name = occasion->file_name,
        .now = occasion->now,
        .pieces = g_array_new(false, false, sizeof(Span)),
        .value = g_string_new(NULL),
    };
    Editor *editor = &run->editor;
    editor_open(editor, occasion->text);
    run->control_id = hl7_field(editor_find(editor, editor_all(editor), "MSH"), editor->delimiters,
                                CONTROL_ID_FIELD);
}

static void run_clear(Run *run)
{
    editor_clear(&run->editor);
    g_array_unref(run->pieces);
    string_free(run->value);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

/* A birth date that cannot be read fits any age. */
static bool age_fits(const Run *run, const Conditions *conditions)
{
    const Editor *editor = &run->editor;
    Span patient = editor_find(editor, editor_all(editor), "PID");
    Span date = hl7_field(patient, editor->delimiters, BIRTH_DATE_FIELD);
    Span digits = {date.data, DATE_LENGTH};
    unsigned born;
    if (date.length < DATE_LENGTH || !take_number(&digits, &born) || digits.length)
        return true;

    struct tm local;
    localtime_r(&run->now, &local);
    int today = (local.tm_year + 1900) * YEAR + (local.tm_mon + 1) * MONTH + local.tm_mday;
    bool is_under_age = (unsigned)today < born + conditions->age * YEAR;
    return is_under_age == conditions->under_age;
}

static bool run_rule(Run *run, unsigned index)
{
    const Rule *rule = &g_array_index(run->destination->rules->list, Rule, index);
    if (!rule->conditions.age || age_fits(run, &rule->conditions))
        actions[rule->action](run, rule);
    editor_compact(&run->editor);
    return !run->editor.trouble;
}

static char *name_rule(const Rules *rules, unsigned index)
{
    return g_strdup_printf("rule %u of Custom Transformations (%s)", index + 1,
                           g_array_index(rules->list, Rule, index).name);
}

GString *rules_apply(const Occasion *occasion, GError **error)
{
    const Rules *rules = occasion->destination->rules;
    g_auto(Run) run;
    run_open(&run, occasion);
    for (unsigned i = 0; i < rules->list->len; i++) {
        if (!run_rule(&run, i)) {
            g_autofree char *name = name_rule(rules, i);
            fail(error, "%s %s", name, run.editor.trouble);
            return NULL;
        }
    }
    return editor_text(&run.editor);
}

static GString *with_marks_masked(Span text)
{
    GString *shown = g_string_sized_new(text.length + strlen(MASK));
    for (const char *mark; (mark = memchr(text.data, *PASSWORD_MARK, text.length));) {
        size_t before = (size_t)(mark - text.data);
        string_append_span(shown, (Span){text.data, before});
        g_string_append(shown, MASK);
        text = span_from(text, before + 1);
    }
    string_append_span(shown, text);
    return shown;
}

static bool use_password(const Rules *rules, const char *password)
{
    for (unsigned i = 0; *password && i < rules->list->len; i++)
        if (value_uses_password(&g_array_index(rules->list, Rule, i).value, password))
            return true;
    return false;
}

/* The password is never given to this run, so no rule can bring it out. */
GString *rules_apply_masked(const Occasion *occasion)
{
    const Rules *rules = occasion->destination->rules;
    if (!use_password(rules, occasion->destination->password))
        return NULL;
    g_auto(Run) run;
    run_open(&run, occasion);
    run.masks_password = true;
    for (unsigned i = 0; i < rules->list->len && run_rule(&run, i); i++)
        continue;
    g_autoptr(GString) marked = editor_text(&run.editor);
    return with_marks_masked(span_of_string(marked));
}

static bool fits_charset(const Editor *editor, const char *charset)
{
    g_autoptr(GString) text = editor_text(editor);
    g_autoptr(GString) encoded = charset_encode(charset, span_of_string(text));
    return encoded != NULL;
}

char *rules_blame_for_charset(const Occasion *occasion, const char *charset)
{
    const Rules *rules = occasion->destination->rules;
    g_auto(Run) run;
    run_open(&run, occasion);
    unsigned culprit = UINT_MAX;
    for (unsigned i = 0; i < rules->list->len; i++) {
        if (fits_charset(&run.editor, charset))
            culprit = i;
        run_rule(&run, i);
    }
    return culprit == UINT_MAX ? NULL : name_rule(rules, culprit);
}
