#include "transform/condition.h"
#include "util/take.h"

#define XPATH "xpath"

/* `*` has no member set. */
struct Condition {
    Question *question;
    char *path;
    char *value;
    const Format *format; /* that `path` is known to suit, or NULL */
};

void condition_free(Condition *condition)
{
    g_clear_pointer(&condition->question, question_free);
    g_free(condition->path);
    g_free(condition->value);
    g_free(condition);
}

/* The offset of the first = outside brackets, or the length. */
static size_t find_equals(Span text)
{
    int depth = 0;
    size_t at = 0;
    for (; at < text.length && (depth > 0 || text.data[at] != '='); at++)
        depth += (text.data[at] == '[') - (text.data[at] == ']');
    return at;
}

static Span unquoted(Span text)
{
    bool quoted =
        text.length >= 2 && strchr("\"'", text.data[0]) && text.data[text.length - 1] == *text.data;
    return quoted ? (Span){text.data + 1, text.length - 2} : text;
}

static bool suits_some_format(const char *path)
{
    for (const Format *const *format = formats; *format; format++)
        if ((*format)->to_xml && (*format)->check_path(path, NULL))
            return true;
    return false;
}

static bool check_path(const char *path, const Format *format, GError **error)
{
    if (format->check_path(path, error))
        return true;
    g_prefix_error(error, "has the path \"%.200s\", which ", path);
    return false;
}

static bool read_comparison(Condition *condition, Span text, GError **error)
{
    size_t at = find_equals(text);
    if (at == 0 || at == text.length || strchr("!<>", text.data[at - 1]) ||
        (at + 1 < text.length && text.data[at + 1] == '='))
        return fail(error, "has a condition that is none of *, \"PATH = value\" and \"" XPATH
                           " EXPRESSION\"");
    condition->path = span_dup(span_trim((Span){text.data, at}));
    condition->value = span_dup(unquoted(span_trim(span_from(text, at + 1))));
    if (condition->format)
        return check_path(condition->path, condition->format, error);
    return suits_some_format(condition->path) ||
           fail(error,
                "has the path \"%.200s\", which is a field in no format that a stylesheet gives",
                condition->path);
}

static bool read_condition(Condition *condition, Span text, GError **error)
{
    const size_t word = strlen(XPATH);
    if (span_is(text, "*"))
        return true;
    if (text.length <= word || g_ascii_strncasecmp(text.data, XPATH, word) != 0 ||
        !g_ascii_isspace(text.data[word]))
        return read_comparison(condition, text, error);
    if (condition->format && !condition->format->to_xml)
        return fail(error, "has an XPath, but the format %s has no XML form",
                    condition->format->name);
    g_autofree char *expression = span_dup(span_from(text, word));
    condition->question = question_new(expression, error);
    return condition->question != NULL;
}

Condition *condition_new(Span text, const Format *format, GError **error)
{
    Condition *condition = g_new0(Condition, 1);
    condition->format = format;
    if (!read_condition(condition, text, error))
        g_clear_pointer(&condition, condition_free);
    return condition;
}

void subject_clear(Subject *subject)
{
    g_clear_pointer(&subject->witness, witness_free);
}

static bool ask(const Question *question, Subject *subject, bool *holds, GError **error)
{
    xmlDoc *tree = message_tree(subject->message, error);
    if (!tree) {
        g_prefix_error(error, "cannot be tried: ");
        return false;
    }
    if (!subject->witness)
        subject->witness = witness_new(tree, subject->message->text->len);
    return question_ask(question, subject->witness, holds, error);
}

bool condition_test(const Condition *condition, Subject *subject, bool *holds, GError **error)
{
    *holds = true;
    if (condition->question)
        return ask(condition->question, subject, holds, error);
    if (!condition->path)
        return true;

    const Format *format = subject->message->format;
    if (format != condition->format && !format->check_path(condition->path, NULL))
        return fail(error, "has a path that means nothing in %s, which the stylesheet gave",
                    format->name);
    subject_clear(subject);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    format->read_field(subject->message, condition->path, values);
    *holds = values->len == 0
                 ? !*condition->value
                 : g_ptr_array_find_with_equal_func(values, condition->value, g_str_equal, NULL);
    return true;
}

bool condition_reads_message(const Condition *condition)
{
    return condition->question || condition->path;
}
