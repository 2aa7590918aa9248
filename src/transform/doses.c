#include "transform/doses.h"

#define SOURCE_FIELD 9
#define STATUS_FIELD 20

static bool ends_group(const Draft *draft, size_t index, const DoseGroup *group)
{
    return draft_segment_is(draft, index, "ORC") || draft_segment_is(draft, index, "BTS") ||
           draft_segment_is(draft, index, "FTS") ||
           (group->rxa.length && draft_segment_is(draft, index, "RXA"));
}

bool dose_group_next(const Draft *draft, DoseGroup *group)
{
    size_t count = draft->segments->len;
    size_t at = group->range.end;
    while (at < count && !draft_segment_is(draft, at, "ORC") && !draft_segment_is(draft, at, "RXA"))
        at++;
    *group = (DoseGroup){{at, at}, span_of(NULL)};
    if (at == count)
        return false;
    do {
        if (draft_segment_is(draft, at, "RXA"))
            group->rxa = draft_segment(draft, at);
    } while (++at < count && !ends_group(draft, at, group));
    group->range.end = at;
    return true;
}

DoseKind dose_kind(const Draft *draft, Span rxa)
{
    Span source = draft_component(draft, rxa, SOURCE_FIELD, 1);
    if (span_is(source, "00"))
        return DOSE_ADMINISTERED;
    if (source.length == 2 && source.data[0] == '0' && source.data[1] >= '1' &&
        source.data[1] <= '8')
        return DOSE_HISTORICAL;
    if (source.length)
        return DOSE_OTHER;
    Span status = draft_component(draft, rxa, STATUS_FIELD, 1);
    return span_is(status, "RE")   ? DOSE_REFUSAL
           : span_is(status, "NA") ? DOSE_NOT_GIVEN
                                   : DOSE_OTHER;
}
