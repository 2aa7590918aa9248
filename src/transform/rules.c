#include "transform/commands.h"
#include "transform/syntax.h"

#define MAX_NAME_LENGTH 40

static const struct {
    const char *word;
    Conditions asks;
} conditions[] = {
    {"18+", {.age = 18}},
    {"19+", {.age = 19}},
    {"18-", {.age = 18, .under_age = true}},
    {"19-", {.age = 19, .under_age = true}},
    {"administered", {.doses = DOSE_ADMINISTERED}},
    {"historical", {.doses = DOSE_HISTORICAL}},
    {"refusal", {.doses = DOSE_REFUSAL}},
    {"non-admin", {.doses = DOSE_NOT_GIVEN}},
};

static Span take_last_word(Span *rest)
{
    size_t start = rest->length;
    while (start && !g_ascii_isspace(rest->data[start - 1]))
        start--;
    Span word = span_from(*rest, start);
    *rest = span_trim((Span){rest->data, start});
    return word;
}

static const Conditions *take_last_condition(Span *rest)
{
    Span before = *rest;
    Span word = take_last_word(&before);
    if (!span_is(take_last_word(&before), "if"))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (span_is(word, conditions[i].word)) {
            *rest = before;
            return &conditions[i].asks;
        }
    }
    return NULL;
}

static bool take_conditions(Span *rest, Conditions *all, GError **error)
{
    for (const Conditions *one; (one = take_last_condition(rest));) {
        if (one->age && all->age)
            return fail(error, "it has two conditions on age; keep one");
        all->age += one->age;
        all->under_age |= one->under_age;
        all->doses |= one->doses;
    }
    return true;
}

static bool parse_assignment(Span target, Span value, Rule *rule, GError **error)
{
    rule->action = ACTION_ASSIGN;
    rule->appends = target.length && target.data[target.length - 1] == '+';
    target = span_trim((Span){target.data, target.length - rule->appends});
    if (hl7_starts_with_name(target) && target.length <= MAX_NAME_LENGTH)
        rule->name = span_dup(target);
    return path_parse(target, &rule->path, error) &&
           value_parse(span_trim(value), &rule->path, &rule->value, error);
}

static bool is_one_line_of_text(Span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (g_ascii_iscntrl(text.data[i]) && text.data[i] != '\t')
            return false;
    return g_utf8_validate_len(text.data, text.length, NULL);
}

static bool parse_rule(Span text, Rule *rule, GError **error)
{
    if (!is_one_line_of_text(text))
        return fail(error, "it holds a control character, or is not UTF-8; type it again");
    if (!take_conditions(&text, &rule->conditions, error))
        return false;
    const char *equals = memchr(text.data, '=', text.length);
    if (!equals || command_is_meant(text))
        return commands_read_rule(text, rule, error);
    Span target = {text.data, (size_t)(equals - text.data)};
    return parse_assignment(target, span_from(text, target.length + 1), rule, error);
}

static void clear_rule(void *data)
{
    Rule *rule = data;
    g_free(rule->name);
    g_free(rule->text);
    value_clear(&rule->value);
}

Rules *rules_new(void)
{
    Rules *rules = g_new0(Rules, 1);
    rules->list = g_array_new(false, false, sizeof(Rule));
    g_array_set_clear_func(rules->list, clear_rule);
    return rules;
}

void rules_free(Rules *rules)
{
    if (!rules)
        return;
    g_array_unref(rules->list);
    g_free(rules);
}

bool rules_add(Rules *rules, Span rule, GError **error)
{
    Span text = span_trim(rule);
    if (!text.length)
        return true;
    Rule compiled = {0};
    if (!parse_rule(text, &compiled, error)) {
        if (compiled.name)
            g_prefix_error(error, "%s: ", compiled.name);
        clear_rule(&compiled);
        return false;
    }
    rules->use_password |= value_uses_password(&compiled.value);
    g_array_append_val(rules->list, compiled);
    return true;
}
