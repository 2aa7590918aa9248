#include "transport/blame.h"

#include "transport/answer.h"
#include "transport/field_names.h"

static void add_locations(GArray *blames, Span locations, Hl7Delimiters delimiters, bool is_error)
{
    for (unsigned number = 1; number <= MOST_OLDER_ERRORS; number++) {
        Span location = hl7_repeat(locations, delimiters, number);
        Span segment = hl7_component(location, delimiters, 1);
        if (segment.length != HL7_NAME_LENGTH || !hl7_starts_with_name(segment))
            continue;
        unsigned occurrence = field_number(hl7_component(location, delimiters, 2));
        Blame blame = {.occurrence = MAX(occurrence, 1),
                       .field = field_number(hl7_component(location, delimiters, 3)),
                       .is_error = is_error};
        memcpy(blame.segment, segment.data, HL7_NAME_LENGTH);
        g_array_append_val(blames, blame);
    }
}

GArray *blame_find(Span reply)
{
    GArray *blames = g_array_new(false, false, sizeof(Blame));
    for (Answer answer; answer_next(&reply, &answer);) {
        Span rest = answer.text;
        for (Span err; hl7_next_segment(&rest, &err);) {
            if (!hl7_segment_is(err, "ERR"))
                continue;
            Span severity = answer_code(&answer, err, 4);
            /* Before HL7 2.5, the location is in ERR-1. */
            unsigned field = answer_code(&answer, err, 2).length > 0 ? 2 : 1;
            add_locations(blames, hl7_field(err, answer.delimiters, field), answer.delimiters,
                          !span_is(severity, "W") && !span_is(severity, "I"));
        }
    }
    return blames;
}
