#include "transform/place.h"

#include "transform/syntax.h"

static bool find_occurrence(const Editor *editor, Range *rest, const Occurrence *wanted,
                            size_t *index)
{
    for (unsigned left = MAX(wanted->number, 1); left; left--)
        if (!editor_next(editor, rest, wanted->name, index))
            return false;
    return true;
}

Range place_segments(const Editor *editor, Range within, const Path *path)
{
    size_t index;
    if (*path->scope.name && find_occurrence(editor, &within, &path->scope, &index)) {
        Range after = within;
        if (editor_next(editor, &after, path->scope.name, &index))
            within.end = index;
    }
    if (!path->every && find_occurrence(editor, &within, &path->segment, &index))
        return (Range){index, index + 1};
    return within;
}

Span place_segment(const Editor *editor, Range within, const Path *path)
{
    return editor_find(editor, place_segments(editor, within, path), path->segment.name);
}

static char delimiter_at(const Editor *editor, Depth depth)
{
    const Hl7Delimiters *own = &editor->delimiters;
    return (const char[]){own->field, own->repeat, own->component, own->subcomponent}[depth];
}

/* Narrows `text` to the part after `count` delimiters. Returns how many of those it lacks. */
static unsigned narrow(Span *text, char delimiter, unsigned count)
{
    const char *start = text->data;
    const char *end = start + text->length;
    for (; count && start < end; start++)
        count -= *start == delimiter;
    const char *next = memchr(start, delimiter, (size_t)(end - start));
    *text = (Span){start, (size_t)((next ? next : end) - start)};
    return count;
}

Place place_find(const Editor *editor, Span segment, const Path *path, Depth depth)
{
    Place place = {.text = span_from(segment, HL7_NAME_LENGTH)};
    if (!path->field)
        return place;
    const unsigned skipped[] = {path->field - path_in_header(path), MAX(path->repeat, 1) - 1,
                                MAX(path->component, 1) - 1, MAX(path->subcomponent, 1) - 1};
    Depth last = path_names_delimiters(path) ? DEPTH_FIELD : depth;
    for (Depth at = DEPTH_FIELD; at <= last; at++)
        place.missing[at] = narrow(&place.text, delimiter_at(editor, at), skipped[at]);
    return place;
}

Place place_of_target(const Editor *editor, Span segment, const Path *path)
{
    return place_find(editor, segment, path,
                      path->subcomponent ? DEPTH_SUBCOMPONENT : DEPTH_COMPONENT);
}

Span place_copy(const Editor *editor, Span segment, const Path *path)
{
    return segment.length ? place_find(editor, segment, path, DEPTH_SUBCOMPONENT).text : segment;
}

void place_assign(Editor *editor, size_t index, const Path *path, Place place, Span text)
{
    Span old = editor_segment(editor, index);
    Span before = {old.data, (size_t)(place.text.data - old.data)};
    Span after = span_from(old, before.length + place.text.length);

    GString *segment = g_string_truncate(editor->scratch, 0);
    string_append_span(segment, before);
    for (Depth at = DEPTH_FIELD; at <= (text.length ? DEPTH_SUBCOMPONENT : DEPTH_FIELD); at++)
        if (place.missing[at])
            editor_write_delimiter(editor, segment, delimiter_at(editor, at), place.missing[at]);
    string_append_span(segment, text);
    string_append_span(segment, after);
    if (path->field && !memchr(after.data, editor->delimiters.field, after.length))
        g_string_append_c(segment, editor->delimiters.field);
    editor_replace(editor, index, span_of_string(segment));
}
