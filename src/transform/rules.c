#include "transform/commands.h"
#include "transform/syntax.h"

#define MAX_NAME_LENGTH 40
#define LONGEST_SLIP 2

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

/* Whether they differ only in letter case and in one short run of letters. */
static bool is_slip_for(Span typed, Span word)
{
    size_t shorter = MIN(typed.length, word.length);
    size_t head = 0, tail = 0;
    while (head < shorter && g_ascii_tolower(typed.data[head]) == word.data[head])
        head++;
    while (head + tail < shorter && g_ascii_tolower(typed.data[typed.length - 1 - tail]) ==
                                        word.data[word.length - 1 - tail])
        tail++;
    return MAX(typed.length, word.length) - head - tail <= LONGEST_SLIP;
}

static bool ends_like_a_condition(Span text)
{
    Span word = take_last_word(&text);
    if (!is_phrase(take_last_word(&text), "if"))
        return false;
    unsigned age = 0;
    Span sign = word;
    if (take_number(&sign, &age) && (span_is(sign, "+") || span_is(sign, "-")))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        unsigned known_age = conditions[i].asks.age;
        if (known_age ? age == known_age && sign.length <= 1
                      : is_slip_for(word, span_of(conditions[i].word)))
            return true;
    }
    return false;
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
    return !ends_like_a_condition(*rest) ||
           fail(error, "it ends in a condition that smm does not know; write \"if\" and then 18+, "
                       "18-, 19+, 19-, administered, historical, refusal or non-admin, all in "
                       "lower case");
}

/* Refuses what would leave every message without its delimiters. */
static bool check_msh_assignment(const Rule *rule, Span text, GError **error)
{
    const Path *target = &rule->path;
    if (!g_str_equal(target->segment.name, "MSH") || target->field > 2)
        return true;
    if (!target->field && !take_char(&text, '|'))
        return fail(error, "a copy of a segment cannot become the MSH; assign to its fields");
    bool is_empty = !text.length || span_starts_with(text, "|") ||
                    (rule->value.kind == VALUE_TRUNC && !rule->value.length);
    return rule->appends || !is_empty ||
           fail(error, "a message needs its MSH-2; give it delimiters, such as ^~\\&");
}

static bool parse_assignment(Span target, Span value, Rule *rule, GError **error)
{
    rule->action = ACTION_ASSIGN;
    rule->appends = target.length && target.data[target.length - 1] == '+';
    target = span_trim((Span){target.data, target.length - rule->appends});
    if (hl7_starts_with_name(target) && target.length <= MAX_NAME_LENGTH)
        rule->name = span_dup(target);
    return path_parse(target, &rule->path, error) &&
           value_parse(span_trim(value), &rule->path, &rule->value, error) &&
           check_msh_assignment(rule, span_trim(value), error);
}

static bool is_one_line(Span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (g_ascii_iscntrl(text.data[i]) && text.data[i] != '\t')
            return false;
    return true;
}

static bool parse_rule(Span text, Rule *rule, GError **error)
{
    if (!g_utf8_validate_len(text.data, text.length, NULL))
        return fail(error, "it holds a character that is not in UTF-8; save the file as UTF-8");
    if (!is_one_line(text))
        return fail(error, "it holds a control character; type it again");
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
    g_array_append_val(rules->list, compiled);
    return true;
}

bool rules_recognize(Span line)
{
    Path path;
    const char *equals = memchr(line.data, '=', line.length);
    Span target = {line.data, equals ? (size_t)(equals - line.data) : 0};
    if (path_parse(span_trim(target), &path, NULL) && path.field)
        return true;
    Rules *trial = rules_new();
    bool compiles = rules_add(trial, line, NULL);
    rules_free(trial);
    return compiles;
}
