/* Whether an EDIFACT file is whole. */
#include "format/cutting.h"
#include "format/edifact_format.h"

typedef struct {
    bool has_message;
    bool is_open;   /* the last interchange has a header and no trailer */
    bool is_closed; /* it has a trailer */
} Findings;

static Cursor pass_interchange(Input *input, Cursor at, Findings *findings)
{
    char name[SEGMENT_NAME_LENGTH + 1] = {0};
    Span head = input_peek(input, at, SEGMENT_NAME_LENGTH);
    memcpy(name, head.data, head.length);

    Opening opening = edifact_opening(input, at);
    Segment segment = opening.unb;
    do {
        segment = edifact_segment(input, segment.end, &opening.notation);
        findings->has_message |= segment.kind == SEGMENT_UNH;
    } while (segment.kind > SEGMENT_UNZ);

    findings->is_closed = segment.kind == SEGMENT_UNZ;
    bool has_header = opening.unb.end.offset > at.offset || edifact_kind(name) == SEGMENT_UNB;
    findings->is_open = has_header && !findings->is_closed;
    return findings->is_closed ? segment.end : segment.start;
}

Survey edifact_survey(int fd, const ReadOptions *options, GError **why)
{
    Input input;
    input_init(&input, fd, options);
    Findings findings = {0};
    Cursor at = edifact_skip_to_interchange(&input, cursor_at(0));
    while (input_unit(&input, at) != INPUT_END)
        at = edifact_skip_to_interchange(&input, pass_interchange(&input, at, &findings));

    if (!input_check(&input, why))
        return SURVEY_UNREADABLE;
    if (at.offset >= EDIFACT_MAX_FILE_SIZE) {
        fail(why, "it has 32 GiB or more; split it");
        return SURVEY_UNREADABLE;
    }
    if (findings.is_open) {
        fail(why, "its last interchange does not end with UNZ and a terminator; if nothing is "
                  "still writing it, export it again, or check the characters in UNA");
        return SURVEY_INCOMPLETE;
    }
    if (findings.has_message)
        return findings.is_closed ? SURVEY_COMPLETE : SURVEY_PLAIN;

    /* That one tells an empty file, and an encoding that cannot be read. */
    Survey as_text = cutting_survey_text(fd, options, why);
    if (as_text != SURVEY_PLAIN)
        return as_text;
    fail(why, "it holds no EDIFACT message, as no segment is a UNH; correct or remove it");
    return SURVEY_NO_MESSAGE;
}
