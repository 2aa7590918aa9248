/* `clean` and `fix`. */
#include "transform/actions.h"
#include "transform/place.h"
#include "transform/syntax.h"

/* All but the name, and a header's field 2. */
static Span body_of(const Editor *editor, Span segment)
{
    if (!hl7_is_header(segment))
        return span_from(segment, hl7_starts_with_name(segment) ? HL7_NAME_LENGTH : 0);
    Span after_name = span_from(segment, HL7_NAME_LENGTH + 1);
    const char *end = memchr(after_name.data, editor->delimiters.field, after_name.length);
    return span_from(after_name, end ? (size_t)(end - after_name.data) : after_name.length);
}

static char *drop_trailing(const char *start, char *end, char delimiter)
{
    while (end > start && end[-1] == delimiter)
        end--;
    return end;
}

/* `out` needs room for one byte more than `body` has. Returns the end of what it wrote. */
static char *write_clean(char *out, Span body, Hl7Delimiters delimiters)
{
    char *end = out;
    for (size_t i = 0; i <= body.length; i++) {
        char byte = (char)(i < body.length ? body.data[i] : delimiters.field);
        if (byte == delimiters.field || byte == delimiters.repeat)
            end = drop_trailing(out, end, delimiters.component);
        if (byte == delimiters.field)
            end = drop_trailing(out, end, delimiters.repeat);
        *end++ = byte;
    }
    return drop_trailing(out, end, delimiters.field);
}

void action_clean(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    for (size_t i = 0; i < editor->segments->len; i++) {
        Span body = body_of(editor, editor_segment(editor, i));
        char *start = g_string_set_size(run->value, body.length + 1)->str;
        char *end = write_clean(start, body, editor->delimiters);
        if (!rule->no_last_separator)
            *end++ = editor->delimiters.field;
        editor_splice(editor, i, body, (Span){start, (size_t)(end - start)});
    }
}

/* The length of the valid escape sequence that `text` starts with, or 0. */
static size_t measure_sequence(Span text, char escape)
{
    Span code = span_from(text, 1);
    size_t length = 0;
    if (span_starts_with(code, ".br")) {
        length = strlen(".br");
    } else if (span_starts_with(code, "X")) {
        size_t end = 1;
        while (end < code.length && g_ascii_isxdigit(code.data[end]))
            end++;
        length = end > 1 ? end : 0;
    } else if (code.length && code.data[0] && strchr("FSTREHN", code.data[0])) {
        length = 1;
    }
    return length && length < code.length && code.data[length] == escape ? length + 2 : 0;
}

/* Writes each `delimiter` as an escape sequence, unless it starts one. */
static void escape_all(Run *run, char delimiter, const char *code)
{
    Editor *editor = &run->editor;
    bool is_escape = delimiter == editor->delimiters.escape;
    for (size_t i = 0; i < editor->segments->len; i++) {
        Span body = body_of(editor, editor_segment(editor, i));
        Span rest = body;
        GString *out = g_string_truncate(run->value, 0);
        for (const char *next; (next = memchr(rest.data, delimiter, rest.length));) {
            size_t plain = (size_t)(next - rest.data);
            size_t valid = is_escape ? measure_sequence(span_from(rest, plain), delimiter) : 0;
            string_append_span(out, (Span){rest.data, plain + valid});
            if (!valid)
                editor_write_escape(editor, out, code);
            rest = span_from(rest, plain + MAX(valid, 1));
        }
        if (out->len)
            editor_splice(editor, i, (Span){body.data, body.length - rest.length},
                          span_of_string(out));
    }
}

static bool find_mother(const Editor *editor, Span *mother)
{
    Range rest = editor_all(editor);
    for (size_t index; editor_next(editor, &rest, "NK1", &index);) {
        *mother = editor_segment(editor, index);
        if (span_is(editor_component(editor, *mother, 3, 1), "MTH"))
            return true;
    }
    return false;
}

static void assign_maiden_name(Editor *editor, size_t patient, unsigned component, Span text)
{
    Path path = {.segment.name = "PID", .field = 6, .component = component};
    Place place = place_of_target(editor, editor_segment(editor, patient), &path);
    place_assign(editor, patient, &path, place, text);
}

static void fix_maiden_name(Editor *editor)
{
    Range all = editor_all(editor);
    size_t patient;
    if (!editor_next(editor, &all, "PID", &patient))
        return;
    bool has_last = editor_component(editor, editor_segment(editor, patient), 6, 1).length;
    if (has_last && editor_component(editor, editor_segment(editor, patient), 6, 2).length)
        return;

    Span mother;
    if (has_last && find_mother(editor, &mother)) {
        assign_maiden_name(editor, patient, 2, editor_component(editor, mother, 2, 2));
        return;
    }
    assign_maiden_name(editor, patient, 1, span_of(NULL));
    assign_maiden_name(editor, patient, 2, span_of(NULL));
}

void action_fix(Run *run, const Rule *rule)
{
    if (rule->fixes.escapes)
        escape_all(run, run->editor.delimiters.escape, "E");
    if (rule->fixes.ampersands)
        escape_all(run, run->editor.delimiters.subcomponent, "T");
    if (rule->fixes.maiden_name)
        fix_maiden_name(&run->editor);
}
