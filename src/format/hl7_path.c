#include "format/hl7_path.h"

#include "util/take.h"

/* After `mark`, if that comes next, there must be a number that is in range. */
static bool take_marked(Span *rest, char mark, unsigned *number)
{
    return !take_char(rest, mark) ||
           (take_number(rest, number) && *number >= 1 && *number <= PATH_MAX_NUMBER);
}

static bool take_occurrence(Span *rest, Occurrence *occurrence)
{
    if (!hl7_starts_with_name(*rest))
        return false;
    *occurrence = (Occurrence){0};
    memcpy(occurrence->name, rest->data, HL7_NAME_LENGTH);
    *rest = span_from(*rest, HL7_NAME_LENGTH);
    return take_marked(rest, '#', &occurrence->number);
}

static bool take_segment(Span *rest, Path *path)
{
    if (!take_occurrence(rest, &path->segment))
        return false;
    if (!take_char(rest, ':'))
        return true;
    path->scope = path->segment;
    return take_occurrence(rest, &path->segment);
}

static bool take_inside_field(Span *rest, Path *path)
{
    if (take_char(rest, '.')) {
        if (!take_number(rest, &path->component) || path->component > PATH_MAX_NUMBER)
            return false;
        path->component_is_zero = path->component == 0;
    }
    return take_marked(rest, '.', &path->subcomponent) && take_marked(rest, '#', &path->repeat);
}

static bool take_path(Span *rest, Path *path)
{
    if (!take_segment(rest, path))
        return false;
    path->every = take_char(rest, '*');
    if (!take_marked(rest, '-', &path->field) || (path->field && !take_inside_field(rest, path)))
        return false;
    if (!path->every && (span_is(*rest, "*") || span_is(*rest, "-*"))) {
        path->every = true;
        rest->length = 0;
    }
    return !rest->length;
}

bool path_parse(Span text, Path *path, GError **error)
{
    *path = (Path){0};
    if (!take_path(&text, path))
        return fail(error,
                    "the path is not well formed; write it like PID-5.2, NK1#2-3, RXA#2:OBX-5 or "
                    "PID-3.4#2, with names in capitals, numbers from 1 to %d and the repeat last",
                    PATH_MAX_NUMBER);
    if (path->every && path->segment.number)
        return fail(error, "the path has both a segment's number and a *; keep one of them");
    if (path_in_header(path) && path->field == 1)
        return fail(error, "field 1 of %s is the separator itself; the next field is number 2",
                    path->segment.name);
    if (path_names_delimiters(path) &&
        (path->component > 1 || path->subcomponent > 1 || path->repeat > 1))
        return fail(error, "%s-2 has no parts; name the whole field", path->segment.name);
    return true;
}

bool path_parse_source(Span text, Path *path, GError **error)
{
    return path_parse(text, path, error) &&
           (!path->every || fail(error, "a path that is read cannot have a *; remove it"));
}

bool path_is_bare(const Path *path)
{
    return !*path->scope.name && !path->segment.number;
}

bool path_in_header(const Path *path)
{
    return hl7_names_header(span_of(path->segment.name));
}

bool path_names_delimiters(const Path *path)
{
    return path->field == 2 && path_in_header(path);
}
