/* The rules that add segments. */
#include "transform/actions.h"
#include "transform/place.h"
#include "transform/syntax.h"

#include <inttypes.h>

static bool find_position(const Editor *editor, const Rule *rule, size_t *index)
{
    if (rule->insertion.position <= INSERT_LAST) {
        *index = rule->insertion.position == INSERT_FIRST ? 0 : editor->segments->len;
        return true;
    }
    Range anchor = place_segments(editor, editor_all(editor), &rule->path);
    *index = rule->insertion.position == INSERT_BEFORE ? anchor.start : anchor.end;
    return anchor.start < anchor.end;
}

static bool is_there_already(const Editor *editor, const Rule *rule, size_t index)
{
    const char *first = rule->text;
    const char *last = first + strlen(first) - HL7_NAME_LENGTH;
    if (rule->insertion.when == INSERT_ALWAYS)
        return false;
    if (rule->insertion.when == INSERT_UNLESS_ANYWHERE) {
        for (const char *name = first; *name; name += HL7_NAME_LENGTH)
            if (editor_find(editor, editor_all(editor), name).length)
                return true;
        return false;
    }
    if (rule->insertion.position == INSERT_AFTER)
        return index < editor->segments->len && editor_segment_is(editor, index, first);
    return index > 0 && (editor_segment_is(editor, index - 1, first) ||
                         editor_segment_is(editor, index - 1, last));
}

static Span new_segment(Editor *editor, Span name)
{
    /* The fields of MSH that a file or batch header takes over; 0 leaves one empty. */
    static const unsigned inherited[] = {2, 3, 4, 5, 6, 7, 0, 0, 0, 10};
    GString *segment = g_string_truncate(editor->scratch, 0);
    string_append_span(segment, name);
    g_string_append_c(segment, editor->delimiters.field);
    if (!span_is(name, "FHS") && !span_is(name, "BHS"))
        return span_of_string(segment);

    Span header = editor_find(editor, editor_all(editor), "MSH");
    for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++) {
        if (inherited[i])
            string_append_span(segment, hl7_field(header, editor->delimiters, inherited[i]));
        g_string_append_c(segment, editor->delimiters.field);
    }
    return span_of_string(segment);
}

void action_insert(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    size_t index;
    if (!find_position(editor, rule, &index) || is_there_already(editor, rule, index))
        return;
    g_autoptr(GArray) additions = g_array_new(false, false, sizeof(Addition));
    size_t growth = 0;
    for (const char *name = rule->text; *name && editor_has_room(editor, growth);
         name += HL7_NAME_LENGTH) {
        Span segment = new_segment(editor, (Span){name, HL7_NAME_LENGTH});
        Addition addition = {index, editor_keep(editor, segment)};
        growth += segment.length;
        g_array_append_val(additions, addition);
    }
    editor_insert(editor, additions);
}

typedef struct {
    const char *code;
    const char *meaning; /* the rest of OBX-3 */
    const char *finding; /* from OBX-5 on */
} Observation;

static const Observation eligibility = {
    "64994-7", "^Vaccine funding program eligibility category^LN",
    "V01^Not VFC eligible^HL70064||||||F|||20150817|||"
    "VXC40^Eligibility captured at the immunization level^CDCPHINVS|"};

static const Observation funding_source = {"30963-3", "^Vaccine Funding Source^LN",
                                           "VXC50^Public^CDCPHINVS||||||F|"};

/* Also gives the set id of the group's last OBX. */
static bool has_observation(const Editor *editor, Range group, const char *code, unsigned *set_id)
{
    *set_id = 0;
    for (size_t index; editor_next(editor, &group, "OBX", &index);) {
        Span segment = editor_segment(editor, index);
        if (span_is(editor_component(editor, segment, 3, 1), code))
            return true;
        Span digits = span_trim(editor_component(editor, segment, 1, 1));
        if (!take_number(&digits, set_id))
            *set_id = 0;
    }
    return false;
}

/* The OBX that the group lacks; empty if it needs none. */
static Span funding_for(Editor *editor, const DoseGroup *group, Funding funding)
{
    const Observation *wanted = funding.is_source ? &funding_source : &eligibility;
    unsigned last_id;
    if (!group->rxa.length ||
        (funding.administered_only && dose_kind(editor, group->rxa) != DOSE_ADMINISTERED) ||
        has_observation(editor, group->range, wanted->code, &last_id))
        return span_of(NULL);
    uint64_t id = funding.always_number_one ? 1 : (uint64_t)last_id + 1;
    g_autofree char *line = g_strdup_printf("OBX|%" PRIu64 "|CE|%s%s|%" PRIu64 "|%s", id,
                                            wanted->code, wanted->meaning, id, wanted->finding);
    return editor_adopt(editor, editor_keep(editor, span_of(line)), WORDING_HL7);
}

void action_add_funding(Run *run, const Rule *rule)
{
    Editor *editor = &run->editor;
    g_autoptr(GArray) additions = g_array_new(false, false, sizeof(Addition));
    size_t growth = 0;
    for (DoseGroup group = {0};
         editor_has_room(editor, growth) && dose_group_next(editor, &group);) {
        Addition addition = {group.range.end, funding_for(editor, &group, rule->funding)};
        growth += addition.segment.length;
        if (addition.segment.length)
            g_array_append_val(additions, addition);
    }
    editor_insert(editor, additions);
}
