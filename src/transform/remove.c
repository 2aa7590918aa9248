/* The rules that take something out of a message. */
#include "transform/actions.h"
#include "transform/place.h"
#include "transform/syntax.h"

#define OBSERVATION_CODE_FIELD 3
#define OBSERVATION_VALUE_FIELD 5

static Depth depth_named(const Path *path)
{
    if (path->subcomponent)
        return DEPTH_SUBCOMPONENT;
    if (path->component)
        return DEPTH_COMPONENT;
    return path->repeat ? DEPTH_REPEAT : DEPTH_FIELD;
}

void action_clear(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    const Path *path = &rule->path;
    Range rest = place_segments(editor, editor_all(editor), path);
    for (size_t index; editor_next(editor, &rest, path->segment.name, &index);) {
        Span part = place_find(editor, editor_segment(editor, index), path, depth_named(path)).text;
        if (!path->field)
            take_char(&part, editor->delimiters.field);
        editor_splice(editor, index, part, span_of(NULL));
    }
}

void action_remove_segment(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    Range rest = place_segments(editor, editor_all(editor), &rule->path);
    for (size_t index; editor_next(editor, &rest, rule->path.segment.name, &index);)
        editor_remove(editor, (Range){index, index + 1});
}

void action_remove_observation(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    Span unwanted = editor_adopt(editor, span_of(rule->text), WORDING_HL7);
    Range rest = editor_all(editor);
    for (size_t index; editor_next(editor, &rest, "OBX", &index);) {
        Span code =
            editor_component(editor, editor_segment(editor, index), OBSERVATION_CODE_FIELD, 1);
        if (span_equal_caseless(code, unwanted))
            editor_remove(editor, (Range){index, index + 1});
    }
}

void action_remove_empty_observations(Run *run, G_GNUC_UNUSED const Rule *rule)
{
    Editor *editor = &run->editor;
    Range rest = editor_all(editor);
    for (size_t index; editor_next(editor, &rest, "OBX", &index);)
        if (!editor_component(editor, editor_segment(editor, index), OBSERVATION_VALUE_FIELD, 1)
                 .length)
            editor_remove(editor, (Range){index, index + 1});
}

/* The repeat that the rule means, with one of the delimiters beside it. */
static bool find_repeat(const Editor *editor, Span field, const Rule *rule, Span value, Span *found)
{
    Hl7Delimiters delimiters = editor->delimiters;
    const Path *path = &rule->path;
    Span rest = field;
    for (unsigned number = 1;; number++) {
        Span repeat = hl7_repeat(rest, delimiters, 1);
        bool is_last = repeat.length == rest.length;
        if (rule->text ? span_equal_caseless(
                             hl7_component(repeat, delimiters, MAX(path->component, 1)), value)
                       : number == MAX(path->repeat, 1)) {
            *found = number > 1 ? (Span){rest.data - 1, repeat.length + 1}
                                : (Span){rest.data, repeat.length + !is_last};
            return true;
        }
        if (is_last)
            return false;
        rest = span_from(rest, repeat.length + 1);
    }
}

void action_remove_repeat(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    const Path *path = &rule->path;
    Span value = editor_adopt(editor, span_of(rule->text), WORDING_HL7);
    Range rest = place_segments(editor, editor_all(editor), path);
    for (size_t index; editor_next(editor, &rest, path->segment.name, &index);) {
        Span field = place_find(editor, editor_segment(editor, index), path, DEPTH_FIELD).text;
        Span repeat;
        if (find_repeat(editor, field, rule, value, &repeat))
            editor_splice(editor, index, repeat, span_of(NULL));
    }
}

void action_remove_groups(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    Span unwanted = editor_adopt(editor, span_of(rule->text), WORDING_HL7);
    for (DoseGroup group = {0}; dose_group_next(editor, &group);) {
        Span segment = place_segment(editor, group.range, &rule->path);
        if (span_equal_caseless(place_copy(editor, segment, &rule->path), unwanted))
            editor_remove(editor, group.range);
    }
}
