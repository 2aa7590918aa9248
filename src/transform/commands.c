#include "transform/commands.h"

#include "transform/syntax.h"

static bool expect_end(Span rest, const char *forms, GError **error)
{
    return !rest.length || fail(error, "it has words that do not belong; write %s", forms);
}

static bool is_msh(const Path *path)
{
    return g_str_equal(path->segment.name, "MSH");
}

static bool parse_clear(Span rest, Rule *rule, GError **error)
{
    Path *path = &rule->path;
    if (!path_parse(take_word(&rest), path, error))
        return false;
    if (is_msh(path) && path->field <= 2)
        return fail(error, "a message needs its MSH and MSH-2; name another field");
    if (path->component_is_zero && path->subcomponent)
        return fail(error, ".0 is a whole repeat here; give the subcomponent's component");
    if (path->component_is_zero)
        path->repeat = MAX(path->repeat, 1);
    return expect_end(rest, "\"clear PATH\"", error);
}

static bool parse_clean(Span rest, Rule *rule, GError **error)
{
    rule->no_last_separator = take_phrase(&rest, "no last slash");
    return expect_end(rest, "\"clean\" or \"clean no last slash\"", error);
}

static bool parse_fix(Span text, Rule *rule, GError **error)
{
    g_autofree char *phrases = g_strdelimit(span_dup(text), ",", ' ');
    Span rest = span_of(phrases);
    do {
        if (take_phrase(&rest, "escape"))
            rule->fixes.escapes = true;
        else if (take_phrase(&rest, "ampersand"))
            rule->fixes.ampersands = true;
        else if (take_phrase(&rest, "missing mother maiden first"))
            rule->fixes.maiden_name = true;
        else
            return fail(error, "it takes one or more of \"escape\", \"ampersand\" and "
                               "\"missing mother maiden first\", and nothing else");
    } while (rest.length);
    return true;
}

/* NULL unless there are names, with commas between them and a space after the last. */
static char *take_names(Span *rest)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (; hl7_starts_with_name(*rest); *rest = span_trim(*rest)) {
        g_string_append_len(names, rest->data, HL7_NAME_LENGTH);
        Span after = span_from(*rest, HL7_NAME_LENGTH);
        *rest = span_trim(after);
        if (!take_char(rest, ','))
            return rest->length < after.length ? g_strdup(names->str) : NULL;
    }
    return NULL;
}

static bool take_position(Span *rest, Insertion *insertion)
{
    static const char *const words[] = {"first", "last", "before", "after"};
    for (insertion->position = INSERT_FIRST; insertion->position <= INSERT_AFTER;
         insertion->position++)
        if (take_phrase(rest, words[insertion->position]))
            return true;
    return false;
}

static bool parse_insert(Span rest, Rule *rule, GError **error)
{
    Insertion *insertion = &rule->insertion;
    rule->text = take_names(&rest);
    if (!rule->text || !take_position(&rest, insertion))
        return fail(error, "it takes segment names in capitals, then first, last, before SEG or "
                           "after SEG, as in \"insert segment IN1,IN2 before ORC\"");
    for (const char *name = rule->text; *name; name += HL7_NAME_LENGTH)
        if (g_str_has_prefix(name, "MSH"))
            return fail(error, "a second MSH would start another message; name another segment");

    bool has_anchor = insertion->position >= INSERT_BEFORE;
    if (has_anchor && !path_parse(take_word(&rest), &rule->path, error))
        return false;
    if (rule->path.field || rule->path.every)
        return fail(error, "its place is one whole segment, such as RXA#2; remove the field or *");

    if (take_phrase(&rest, "if missing from message"))
        insertion->when = INSERT_UNLESS_ANYWHERE;
    else if (take_phrase(&rest, "if missing"))
        insertion->when = has_anchor ? INSERT_UNLESS_NEIGHBOUR : INSERT_UNLESS_ANYWHERE;
    return expect_end(
        rest, "\"if missing\", \"if missing from message\" or nothing after the place", error);
}

static bool take_all(Span *rest, Path *path, GError **error)
{
    if (!take_phrase(rest, "all"))
        return true;
    path->every = true;
    return !path->segment.number ||
           fail(error, "it has both a segment's number and \"all\"; keep one of them");
}

static bool parse_remove_segment(Span rest, Rule *rule, GError **error)
{
    static const char forms[] = "\"remove segment\" and then SEG, SEG#n or SEG all";
    Path *path = &rule->path;
    if (!path_parse(take_word(&rest), path, error))
        return false;
    if (*path->scope.name || path->field || path->every)
        return fail(error, "it takes no scope, field or *; write %s", forms);
    if (is_msh(path))
        return fail(error, "a message needs its MSH; name another segment");
    return take_all(&rest, path, error) && expect_end(rest, forms, error);
}

static bool parse_remove_observation(Span rest, Rule *rule, GError **error)
{
    rule->text = span_dup(take_word(&rest));
    return (*rule->text && !rest.length) ||
           fail(error, "it takes one code, as in \"remove observation 64994-7\"");
}

static bool parse_remove_empty(Span rest, G_GNUC_UNUSED Rule *rule, GError **error)
{
    return expect_end(rest, "\"remove empty observations\"", error);
}

static bool parse_remove_repeat(Span rest, Rule *rule, GError **error)
{
    static const char form[] = "\"remove repeat PATH [all] [valued TEXT]\", in that order";
    Path *path = &rule->path;
    if (!path_parse(take_word(&rest), path, error) || !take_all(&rest, path, error))
        return false;
    if (!path->field || path->subcomponent || path_names_delimiters(path))
        return fail(error, "it takes a field that can repeat, or a component, such as PID-3.5");
    if (!take_phrase(&rest, "valued"))
        return expect_end(rest, form, error);

    rule->text = span_dup(rest);
    if (!rest.length || g_str_has_suffix(rule->text, " all"))
        return fail(error, "it must end with the text to look for; write %s", form);
    return !path->repeat ||
           fail(error, "it has both a repeat's number and \"valued\"; keep one of them");
}

static bool parse_remove_groups(Span rest, Rule *rule, GError **error)
{
    rule->action = ACTION_REMOVE_GROUPS;
    bool has_where = take_phrase(&rest, "where");
    if (has_where && !path_parse_source(take_word(&rest), &rule->path, error))
        return false;
    if (rule->path.field && take_phrase(&rest, "equals"))
        rule->text = span_starts_with(rest, "'") ? take_quoted(&rest) : span_dup(take_word(&rest));
    return (rule->text && *rule->text && !rest.length) ||
           fail(error, "it takes a field, and a word or quoted text that is not empty, as in "
                       "\"REMOVE_VACCINATION_GROUPS where RXA-20 equals 'RE'\"");
}

static bool parse_procedure(Span rest, Rule *rule, GError **error)
{
    static const struct {
        const char *name;
        Funding funding;
    } fundings[] = {
        {"ADD_OBX_FOR_FUNDING_ELIGIBILITY_TO_ALL_RXA", {0}},
        {"ADD_OBX_FOR_FUNDING_ELIGIBILITY_TO_ALL_ADMINISTERED_RXA", {.administered_only = true}},
        {"ADD_OBX_FOR_FUNDING_SOURCE_TO_ALL_RXA", {.is_source = true}},
        {"ADD_OBX_FOR_FUNDING_SOURCE_TO_ALL_ADMINISTERED_RXA",
         {.is_source = true, .administered_only = true}},
        {"ADD_FUNDING_ELGIBILITY_TO_ALL_RXA", {.always_number_one = true}},
    };
    if (take_phrase(&rest, "REMOVE_VACCINATION_GROUPS"))
        return parse_remove_groups(rest, rule, error);
    for (size_t i = 0; i < G_N_ELEMENTS(fundings); i++) {
        rule->funding = fundings[i].funding;
        if (take_phrase(&rest, fundings[i].name))
            return expect_end(rest, "nothing after the procedure's name", error);
    }
    return fail(error, "smm has no such procedure, only REMOVE_VACCINATION_GROUPS and those that "
                       "add a funding OBX; the Java SMM's others falsify records, for tests");
}

static bool refuse_variable(G_GNUC_UNUSED Span rest, G_GNUC_UNUSED Rule *rule, GError **error)
{
    return fail(error, "only the Java SMM's test tool has variables; assign to a field instead");
}

static const struct {
    const char *words;
    Action action;
    bool (*parse)(Span rest, Rule *rule, GError **error);
} commands[] = {
    {"clear", ACTION_CLEAR, parse_clear},
    {"clean", ACTION_CLEAN, parse_clean},
    {"fix", ACTION_FIX, parse_fix},
    {"insert segment", ACTION_INSERT, parse_insert},
    {"remove segment", ACTION_REMOVE_SEGMENT, parse_remove_segment},
    {"remove observation", ACTION_REMOVE_OBSERVATION, parse_remove_observation},
    {"remove empty observations", ACTION_REMOVE_EMPTY_OBSERVATIONS, parse_remove_empty},
    {"remove repeat", ACTION_REMOVE_REPEAT, parse_remove_repeat},
    {"run procedure", ACTION_ADD_FUNDING, parse_procedure},
    {"set", ACTION_ASSIGN, refuse_variable},
};

bool command_is_meant(Span text)
{
    Span first = take_word(&text);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        Span words = span_of(commands[i].words);
        if (span_equal_caseless(first, take_word(&words)))
            return true;
    }
    return false;
}

bool commands_read_rule(Span text, Rule *rule, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!take_phrase(&text, commands[i].words))
            continue;
        rule->name = g_strdup(commands[i].words);
        rule->action = commands[i].action;
        if (rule->conditions.doses)
            return fail(error, "only an assignment can depend on the kind of dose; remove that "
                               "condition");
        return commands[i].parse(text, rule, error);
    }
    return fail(error, "it is neither an assignment such as MSH-4=CLINIC nor a command: clear, "
                       "clean, fix, insert segment, remove segment, remove observation, remove "
                       "empty observations, remove repeat or run procedure");
}
