#include "transform/filter.h"

#include "transform/doses.h"
#include "transform/syntax.h"

#define LOCATION_FIELD 11
#define FACILITY_COMPONENT 4

static Span facility_of(const Editor *editor, Span rxa)
{
    Hl7Delimiters delimiters = editor->delimiters;
    Span field = hl7_field(rxa, delimiters, LOCATION_FIELD);
    Span location = hl7_repeat(field, delimiters, 1);
    size_t components = 1;
    for (size_t i = 0; i < location.length; i++)
        components += location.data[i] == delimiters.component;
    return components < FACILITY_COMPONENT ? field
                                           : hl7_component(field, delimiters, FACILITY_COMPONENT);
}

/* `ids` holds each destination's name as this message would write it. */
static Destination *owner_of(const Editor *editor, Span rxa, const GPtrArray *destinations,
                             const Span *ids)
{
    if (dose_kind(editor, rxa) != DOSE_ADMINISTERED)
        return NULL;
    Span facility = facility_of(editor, rxa);
    for (unsigned i = 0; i < destinations->len && facility.length; i++)
        if (span_equal_caseless(facility, ids[i]))
            return destinations->pdata[i];
    return NULL;
}

void filter_open(Filter *filter, const GPtrArray *destinations, const Message *message, Span text)
{
    g_auto(Editor) editor;
    editor_open(&editor, text);
    g_autofree Span *ids = g_new(Span, destinations->len);
    for (unsigned i = 0; i < destinations->len; i++) {
        const Destination *destination = destinations->pdata[i];
        ids[i] = editor_adopt(&editor, span_of(destination->name), WORDING_HL7);
    }

    *filter = (Filter){message, g_ptr_array_new()};
    g_ptr_array_set_size(filter->owners, (int)editor.segments->len);
    for (DoseGroup group = {0}; dose_group_next(&editor, &group);) {
        Destination *owner = owner_of(&editor, group.rxa, destinations, ids);
        for (size_t i = group.range.start; i < group.range.end; i++)
            filter->owners->pdata[i] = owner;
    }
}

void filter_clear(Filter *filter)
{
    g_clear_pointer(&filter->owners, g_ptr_array_unref);
}

/* Cut from the message's own bytes, whose segments are those of its text in UTF-8. */
Message *filter_part(const Filter *filter, const Destination *destination)
{
    if (!g_ptr_array_find(filter->owners, destination, NULL))
        return NULL;
    Span rest = span_of_string(filter->message->text);
    GString *text = g_string_new(NULL);
    Span segment;
    for (unsigned i = 0; i < filter->owners->len && hl7_next_segment(&rest, &segment); i++) {
        const Destination *owner = filter->owners->pdata[i];
        if (!owner || owner == destination) {
            string_append_span(text, segment);
            g_string_append_c(text, '\r');
        }
    }
    return message_with_text(filter->message, text);
}
