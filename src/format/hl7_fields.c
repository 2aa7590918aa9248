/* Reads the fields of an HL7 message at a path, for routes and ordering keys. */
#include "format/charset.h"
#include "format/hl7_format.h"
#include "format/hl7_path.h"
#include "format/notation.h"
#include "util/take.h"

bool hl7_check_path(const char *text, GError **error)
{
    Path path;
    g_autoptr(GError) cause = NULL;
    if (!path_parse(span_of(text), &path, &cause))
        return fail(error, "is not a path in HL7: %s", cause->message);
    return path.field ||
           fail(error, "names a whole segment; add a field, as in %s-3", path.segment.name);
}

/* The segments after that occurrence, up to the next of its name. */
static Span within_scope(Span text, Occurrence scope)
{
    Span segment;
    for (unsigned left = MAX(scope.number, 1); left && hl7_next_segment(&text, &segment);)
        left -= hl7_segment_is(segment, scope.name);
    Span next = hl7_find_segment(text, scope.name);
    return next.length ? (Span){text.data, (size_t)(next.data - text.data)} : text;
}

static void add_value(GPtrArray *values, Span text, Hl7Delimiters delimiters)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    Notation notation = notation_of_hl7(delimiters);
    notation_append_unescaped(&notation, text, plain);
    g_ptr_array_add(values, g_utf8_make_valid(plain->str, (gssize)plain->len));
}

/* Where the path stops short, its first part is meant, as in a rule. The whole is given as well, so
 * that both "MSH-9 = VXU" and "MSH-9 = VXU^V04" match. */
static void read_repeat(Span repeat, Hl7Delimiters delimiters, const Path *path, GPtrArray *values)
{
    Span component = hl7_component(repeat, delimiters, MAX(path->component, 1));
    Span first = hl7_subcomponent(component, delimiters, MAX(path->subcomponent, 1));
    Span whole = path->component ? component : repeat;
    add_value(values, first, delimiters);
    if (!path->subcomponent && whole.length > first.length)
        add_value(values, whole, delimiters);
}

static void read_segment(Span segment, Hl7Delimiters delimiters, const Path *path,
                         GPtrArray *values)
{
    Span field = hl7_field(segment, delimiters, path->field);
    if (path_names_delimiters(path)) {
        g_ptr_array_add(values, g_utf8_make_valid(field.data, (gssize)field.length));
    } else if (path->repeat) {
        read_repeat(hl7_repeat(field, delimiters, path->repeat), delimiters, path, values);
    } else {
        do {
            Span repeat = hl7_repeat(field, delimiters, 1);
            read_repeat(repeat, delimiters, path, values);
            field = span_from(field, MIN(repeat.length + 1, field.length));
        } while (field.length);
    }
}

void hl7_read_field(Message *message, const char *path_text, GPtrArray *values)
{
    Path path;
    Span text;
    g_autoptr(GString) scratch = message->charset ? g_string_new(NULL) : NULL;
    if (!path_parse(span_of(path_text), &path, NULL) ||
        !message_as_utf8(message, scratch, &text, NULL))
        return;

    Hl7Delimiters delimiters = hl7_delimiters(text);
    if (*path.scope.name)
        text = within_scope(text, path.scope);
    unsigned count = 0;
    for (Span segment; hl7_next_segment(&text, &segment);)
        if (hl7_segment_is(segment, path.segment.name) &&
            (!path.segment.number || ++count == path.segment.number))
            read_segment(segment, delimiters, &path, values);
}
