#include "transform/place.h"

#include "transform/syntax.h"

static bool find_occurrence(const Draft *draft, Range *rest, const Occurrence *wanted,
                            size_t *index)
{
    for (unsigned left = MAX(wanted->number, 1); left; left--)
        if (!draft_next(draft, rest, wanted->name, index))
            return false;
    return true;
}

Range place_segments(const Draft *draft, Range within, const Path *path)
{
    size_t index;
    if (*path->scope.name && find_occurrence(draft, &within, &path->scope, &index)) {
        Range after = within;
        if (draft_next(draft, &after, path->scope.name, &index))
            within.end = index;
    }
    if (!path->every && find_occurrence(draft, &within, &path->segment, &index))
        return (Range){index, index + 1};
    return within;
}

Span place_segment(const Draft *draft, Range within, const Path *path)
{
    return draft_find(draft, place_segments(draft, within, path), path->segment.name);
}

static char delimiter_at(const Draft *draft, Depth depth)
{
    const Hl7Delimiters *own = &draft->delimiters;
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

Place place_find(const Draft *draft, Span segment, const Path *path, Depth depth)
{
    Place place = {.text = span_from(segment, HL7_NAME_LENGTH)};
    if (!path->field)
        return place;
    const unsigned skipped[] = {path->field - path_in_header(path), MAX(path->repeat, 1) - 1,
                                MAX(path->component, 1) - 1, MAX(path->subcomponent, 1) - 1};
    Depth last = path_names_delimiters(path) ? DEPTH_FIELD : depth;
    for (Depth at = DEPTH_FIELD; at <= last; at++)
        place.missing[at] = narrow(&place.text, delimiter_at(draft, at), skipped[at]);
    return place;
}

Place place_of_target(const Draft *draft, Span segment, const Path *path)
{
    return place_find(draft, segment, path,
                      path->subcomponent ? DEPTH_SUBCOMPONENT : DEPTH_COMPONENT);
}

Span place_copy(const Draft *draft, Span segment, const Path *path)
{
    return segment.length ? place_find(draft, segment, path, DEPTH_SUBCOMPONENT).text : segment;
}

void place_assign(Draft *draft, size_t index, const Path *path, Place place, Span text)
{
    Span old = draft_segment(draft, index);
    Span before = {old.data, (size_t)(place.text.data - old.data)};
    Span after = span_from(old, before.length + place.text.length);

    GString *segment = g_string_truncate(draft->scratch, 0);
    string_append_span(segment, before);
    for (Depth at = DEPTH_FIELD; at <= (text.length ? DEPTH_SUBCOMPONENT : DEPTH_FIELD); at++)
        if (place.missing[at])
            draft_write_delimiter(draft, segment, delimiter_at(draft, at), place.missing[at]);
    string_append_span(segment, text);
    string_append_span(segment, after);
    if (path->field && !memchr(after.data, draft->delimiters.field, after.length))
        g_string_append_c(segment, draft->delimiters.field);
    draft_replace(draft, index, span_of_string(segment));
}
