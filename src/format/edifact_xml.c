/* The XML form of EDIFACT. */
#include "format/charset.h"
#include "format/edifact_format.h"
#include "format/segment_xml.h"

/* XML forbids most controls, so in `una` their pictures stand for them. */
#define CONTROL_PICTURES 0x2400

static const struct {
    const char *name;
    const char *bytes;
} line_ends[] = {{"none", ""}, {"LF", "\n"}, {"CRLF", "\r\n"}, {"CR", "\r"}};

static void note_line_end(xmlNode *root, const char *attribute, const char *bytes,
                          const char *usual)
{
    for (size_t i = 0; i < G_N_ELEMENTS(line_ends); i++)
        if (g_str_equal(bytes, line_ends[i].bytes) && !g_str_equal(bytes, usual))
            xmlNewProp(root, BAD_CAST attribute, BAD_CAST line_ends[i].name);
}

static void note_layout(xmlNode *root, const Opening *opening, Span text)
{
    const Notation *notation = &opening->notation;
    g_autoptr(GString) una = g_string_new(NULL);
    for (const char *at = opening->advice; *at; at++)
        g_string_append_unichar(una, (gunichar)(*at < ' ' ? CONTROL_PICTURES + *at : *at));
    if (una->len)
        xmlNewProp(root, BAD_CAST "una", BAD_CAST una->str);

    const char *usual = edifact_line_end(notation, (Span){text.data, opening->unb.end.offset});
    note_line_end(root, "line-end", usual, "");
    if (una->len)
        note_line_end(root, "una-line-end",
                      edifact_line_end(notation, (Span){text.data, opening->una.end.offset}),
                      usual);
    note_line_end(root, "last-line-end", edifact_line_end(notation, text), usual);
}

xmlDoc *edifact_to_xml(const Message *message, GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    Span text;
    if (!form_text_of(message, scratch, &text, error))
        return NULL;

    SegmentWalk walk;
    edifact_walk_start(&walk, text);
    g_auto(FormBuilder) builder = form_builder_start(EDIFACT_XML_ROOT, &walk.opening.notation);
    note_layout(builder.root, &walk.opening, text);
    g_autoptr(GString) content = g_string_new(NULL);
    while (edifact_walk_on(&walk))
        if (!form_add_segment(&builder, edifact_content(&walk.input, walk.segment, content), false,
                              error))
            return NULL;
    return g_steal_pointer(&builder.tree);
}

typedef struct {
    FormWriter form;
    Notation notation;
    xmlNode *next;
    const char *line_end;
    const char *last_line_end;
    const char *charset;
} Writer;

static bool read_line_end(const xmlNode *root, const char *attribute, const char *usual,
                          const char **bytes, GError **error)
{
    g_autofree char *name = form_value(root, attribute);
    *bytes = usual;
    for (size_t i = 0; name && i < G_N_ELEMENTS(line_ends); i++) {
        if (g_ascii_strcasecmp(name, line_ends[i].name) == 0) {
            *bytes = line_ends[i].bytes;
            return true;
        }
    }
    return !name || fail(error, "the attribute %s must be LF, CRLF, CR or none", attribute);
}

static char *read_una(const xmlNode *root)
{
    g_autofree char *pictured = form_value(root, "una");
    if (!pictured)
        return NULL;
    GString *una = g_string_new(NULL);
    for (const char *at = pictured; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool is_picture = character > CONTROL_PICTURES && character < CONTROL_PICTURES + ' ';
        g_string_append_unichar(una, is_picture ? character - CONTROL_PICTURES : character);
    }
    return g_string_free(una, false);
}

static bool write_una(Writer *writer, const xmlNode *root, GError **error)
{
    g_autofree char *una = read_una(root);
    const char *line_end;
    if (!read_line_end(root, "line-end", "", &writer->line_end, error) ||
        !read_line_end(root, "last-line-end", writer->line_end, &writer->last_line_end, error) ||
        !read_line_end(root, "una-line-end", writer->line_end, &line_end, error))
        return false;
    if (!edifact_read_advice(una, &writer->notation))
        return fail(error, "the attribute una must be six usable characters, such as \":+.? '\"");
    if (una)
        g_string_append_printf(writer->form.out, "UNA%s%s", una, line_end);
    return true;
}

static SegmentKind next_kind(const Writer *writer)
{
    return writer->next ? edifact_kind((const char *)writer->next->name) : SEGMENT_NONE;
}

/* Replaces `content` with the next segment. */
static bool take_segment(Writer *writer, GString *content, GError **error)
{
    FormWriter aside = writer->form;
    aside.out = g_string_truncate(content, 0);
    bool written = form_write_segment(&aside, writer->next, 0, error);
    writer->next = xmlNextElementSibling(writer->next);
    return written;
}

static void put_segment(Writer *writer, const GString *content, const char *line_end)
{
    string_append_span(writer->form.out, span_of_string(content));
    g_string_append_c(writer->form.out, (char)writer->notation.terminator);
    g_string_append(writer->form.out, line_end);
    writer->form.segments++;
}

static bool copy_segment(Writer *writer, GString *content, GError **error)
{
    if (!take_segment(writer, content, error))
        return false;
    put_segment(writer, content, writer->line_end);
    return true;
}

/* UNB's own version says which of its characters to escape, so it is written twice. */
static bool write_unb(Writer *writer, GString *unb, GError **error)
{
    xmlNode *segment = writer->next;
    if (!take_segment(writer, unb, error))
        return false;
    edifact_apply_version(&writer->notation, span_of_string(unb));
    writer->charset = edifact_charset(&writer->notation, span_of_string(unb));
    writer->next = segment;
    return copy_segment(writer, unb, error);
}

/* One that is right stays as it is, leading zeros and all. */
static bool write_trailer(Writer *writer, const Bracket *bracket, const GString *header,
                          uint64_t count, GError **error)
{
    g_autoptr(GString) trailer = g_string_new(NULL);
    if (next_kind(writer) == bracket->trailer && !take_segment(writer, trailer, error))
        return false;
    g_autofree char *fault = edifact_check_trailer(
        bracket, &writer->notation, span_of_string(header), span_of_string(trailer), count);
    if (fault)
        edifact_write_trailer(bracket, &writer->notation, span_of_string(header), count,
                              g_string_truncate(trailer, 0));
    put_segment(writer, trailer,
                bracket == &edifact_interchange ? writer->last_line_end : writer->line_end);
    return true;
}

static bool write_message(Writer *writer, GError **error)
{
    size_t before = writer->form.segments;
    g_autoptr(GString) unh = g_string_new(NULL);
    g_autoptr(GString) content = g_string_new(NULL);
    if (next_kind(writer) != SEGMENT_UNH)
        return fail(error, "segment %zu must be <UNH>", before + 1);
    if (!copy_segment(writer, unh, error))
        return false;
    while (next_kind(writer) == SEGMENT_OTHER)
        if (!copy_segment(writer, content, error))
            return false;
    return write_trailer(writer, &edifact_message, unh, writer->form.segments - before + 1, error);
}

static bool write_group(Writer *writer, GError **error)
{
    g_autoptr(GString) ung = g_string_new(NULL);
    return copy_segment(writer, ung, error) && write_message(writer, error) &&
           write_trailer(writer, &edifact_group, ung, 1, error);
}

static bool write_interchange(Writer *writer, GError **error)
{
    g_autoptr(GString) unb = g_string_new(NULL);
    if (!write_una(writer, writer->next->parent, error) || !write_unb(writer, unb, error) ||
        !(next_kind(writer) == SEGMENT_UNG ? write_group : write_message)(writer, error) ||
        !write_trailer(writer, &edifact_interchange, unb, 1, error))
        return false;
    return !writer->next ||
           fail(error, "<%s> stands after the end of the message, and <EDIFACT> holds only one",
                writer->next->name);
}

Message *edifact_from_xml(xmlDoc *tree, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Writer writer = {.form = {.notation = &writer.notation, .out = text},
                     .next = form_first_segment(tree, EDIFACT_XML_ROOT, "UNB", error)};
    if (!writer.next || !write_interchange(&writer, error))
        return NULL;
    g_autoptr(GString) encoded =
        message_encode(&edifact_format, span_of_string(text), writer.charset, error);
    if (!encoded)
        return NULL;

    ReadOptions options = {.max_message_size = SIZE_MAX, .memory = span_of_string(encoded)};
    g_autoptr(Reader) reader = edifact_open(IN_MEMORY, 0, &options);
    Message *message;
    if (!edifact_next(reader, &message, error))
        return NULL;
    if (message)
        return form_unless_faulty(message, error);
    fail(error, "<UNB> has no fields");
    return NULL;
}
