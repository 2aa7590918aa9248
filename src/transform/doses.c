#include "transform/doses.h"

#define SOURCE_FIELD 9
#define STATUS_FIELD 20

static bool ends_group(const Editor *editor, size_t index, const DoseGroup *group)
{
    return editor_segment_is(editor, index, "ORC") || editor_segment_is(editor, index, "BTS") ||
           editor_segment_is(editor, index, "FTS") ||
           (group->rxa.length && editor_segment_is(editor, index, "RXA"));
}

bool dose_group_next(const Editor *editor, DoseGroup *group)
{
    size_t count = editor->segments->len;
    size_t at = group->range.end;
    while (at < count && !editor_segment_is(editor, at, "ORC") &&
           !editor_segment_is(editor, at, "RXA"))
        at++;
    *group = (DoseGroup){{at, at}, span_of(NULL)};
    if (at == count)
        return false;
    do {
        if (editor_segment_is(editor, at, "RXA"))
            group->rxa = editor_segment(editor, at);
    } while (++at < count && !ends_group(editor, at, group));
    group->range.end = at;
    return true;
}

DoseKind dose_kind(const Editor *editor, Span rxa)
{
    Span source = editor_component(editor, rxa, SOURCE_FIELD, 1);
    if (span_is(source, "00"))
        return DOSE_ADMINISTERED;
    if (source.length == 2 && source.data[0] == '0' && source.data[1] >= '1' &&
        source.data[1] <= '8')
        return DOSE_HISTORICAL;
    if (source.length)
        return DOSE_OTHER;
    Span status = editor_component(editor, rxa, STATUS_FIELD, 1);
    return span_is(status, "RE")   ? DOSE_REFUSAL
           : span_is(status, "NA") ? DOSE_NOT_GIVEN
                                   : DOSE_OTHER;
}
