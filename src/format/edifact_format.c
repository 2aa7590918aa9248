/* The EDIFACT entry of the format table, and what it reads from the text of a message. */
#include "format/edifact_format.h"

#include "format/charset.h"
#include "format/cutting.h"
#include "format/hl7.h"

#define MAX_LABEL 64 /* in bytes; the standard allows a reference 14 characters */

static void set_label(char **label, const char *charset, const char *value)
{
    g_autoptr(GString) decoded = g_string_new(NULL);
    Span text = {value, MIN(strlen(value), MAX_LABEL)};
    if (charset && charset_decode(charset, text, SIZE_MAX, decoded) == text.length)
        text = span_of_string(decoded);
    g_free(*label);
    *label = g_utf8_make_valid(text.data, (gssize)text.length);
}

void edifact_label(Message *message, const Notation *notation, Span unh)
{
    const char *charset = cursor_at(message->start).mark == MARK_NONE ? message->charset : NULL;
    g_autofree char *reference = edifact_value(notation, unh, 1, 1);
    g_autofree char *type = edifact_value(notation, unh, 2, 1);
    set_label(&message->control_id, charset, reference);
    set_label(&message->type, charset, type);
}

/* A mark stays in force to the end of a file, so all that came after one goes back under one. */
static bool write_rejected(const Rejection *rejection, Sink out, GError **error)
{
    const Message *message = rejection->message;
    if (!message->charset_by_mark && (!message->charset || !cursor_at(message->start).mark))
        return cutting_write_rejected(rejection, out, error);

    sink_write(out, span_of(UTF8_MARK));
    if (message->oversize)
        return cutting_write_rejected(rejection, out, error);
    g_autoptr(GString) scratch = g_string_new(NULL);
    Span text;
    if (!message_as_utf8(message, scratch, &text, error))
        return false;
    sink_write(out, text);
    return true;
}

static void name_place(Span text, size_t offset, GString *out)
{
    SegmentWalk walk;
    edifact_walk_start(&walk, text);
    size_t number = 0;
    while (edifact_walk_on(&walk) && (number++, walk.segment.end.offset <= offset))
        continue;

    g_autoptr(GString) content = g_string_new(NULL);
    walk.segment.terminator.offset = MIN(walk.segment.terminator.offset, offset);
    Span rest = edifact_content(&walk.input, walk.segment, content);
    Span name = {0};
    notation_next_part(&walk.opening.notation, LEVEL_FIELD, &rest, &name);
    size_t field = 0;
    for (Span part; notation_next_part(&walk.opening.notation, LEVEL_FIELD, &rest, &part);)
        field++;

    /* A segment with no name starts with content, which must stay out of the log. */
    if (field && name.length == SEGMENT_NAME_LENGTH && hl7_starts_with_name(name))
        g_string_append_printf(out, "%.3s-%zu", name.data, field);
    else
        g_string_append_printf(out, "segment %zu", number);
}

static bool check_path(const char *text, GError **error)
{
    FieldPath path;
    return field_path_parse(text, LEVEL_COMPONENT, &path) ||
           fail(error, "is not an EDIFACT field, such as UNH-2.1 or TDT-8");
}

static void read_field(Message *message, const char *path_text, GPtrArray *values)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    FieldPath path;
    Span text;
    if (!field_path_parse(path_text, LEVEL_COMPONENT, &path) ||
        !message_as_utf8(message, scratch, &text, NULL))
        return;

    g_autoptr(GString) buffer = g_string_new(NULL);
    SegmentWalk walk;
    const Notation *notation = &walk.opening.notation;
    for (edifact_walk_start(&walk, text); edifact_walk_on(&walk);) {
        if (text.data[walk.segment.start.offset] != path.segment[0])
            continue;
        Span content = edifact_content(&walk.input, walk.segment, buffer);
        if (span_is(edifact_field(notation, content, 0), path.segment))
            field_path_read(&path, notation,
                            edifact_field(notation, content, path.positions[LEVEL_FIELD]), values);
    }
}

const Format edifact_format = {
    .name = "EDIFACT",
    .ending = ".edi",
    .media_type = "application/EDIFACT",
    .shares_files = true,
    .survey = edifact_survey,
    .open = edifact_open,
    .next = edifact_next,
    .close = edifact_close,
    .copy = edifact_copy,
    .write_rejected = write_rejected,
    .name_place = name_place,
    .to_xml = edifact_to_xml,
    .from_xml = edifact_from_xml,
    .xml_root = EDIFACT_XML_ROOT,
    .check_path = check_path,
    .read_field = read_field,
};
