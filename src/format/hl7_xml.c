#include "format/hl7_xml.h"

#include "format/charset.h"
#include "format/hl7.h"
#include "format/hl7_format.h"
#include "format/segment_xml.h"

/* The charset for `text`, NULL for UTF-8. `fallback` serves as the Charset key does for a file. */
static const char *choose_charset(Span text, const char *fallback)
{
    Message blank = {.default_charset = fallback};
    const char *charset = hl7_charset_after_change(&blank, span_of(NULL), text);
    return fallback && g_strcmp0(charset, "ASCII") == 0 ? fallback : charset;
}

xmlDoc *hl7_to_xml(const Message *message, GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    Span text;
    if (!form_text_of(message, scratch, &text, error))
        return NULL;

    Notation notation = notation_of_hl7(hl7_delimiters(text));
    g_auto(FormBuilder) builder = form_builder_start(HL7_XML_ROOT, &notation);
    if (g_strcmp0(choose_charset(text, NULL), message->charset) != 0)
        xmlNewProp(builder.root, BAD_CAST "charset",
                   BAD_CAST(message->charset ? message->charset : "UTF-8"));
    for (Span segment; hl7_next_segment(&text, &segment);)
        if (!form_add_segment(&builder, segment, !builder.segments && hl7_is_header(segment),
                              error))
            return NULL;
    return g_steal_pointer(&builder.tree);
}

static char *declaration(xmlNode *header, const char *name, const char *usual)
{
    for (xmlNode *part = xmlFirstElementChild(header); part; part = xmlNextElementSibling(part))
        if (form_is(part, name))
            return form_value(part, NULL);
    return g_strdup(usual);
}

static bool write_delimiters(xmlNode *header, GString *out, GError **error)
{
    g_autofree char *field = declaration(header, "MSH.1", "|");
    g_autofree char *others = declaration(header, "MSH.2", "^~\\&");
    if (strlen(field) != 1 || !hl7_is_separator(*field))
        return fail(error, "<MSH.1> must be one punctuation mark");
    if (strchr(others, *field) || strpbrk(others, "\r\n"))
        return fail(error, "<MSH.2> holds the field separator or a line break");
    g_string_append_printf(out, "MSH%s%s", field, others);
    return true;
}

static bool ends_a_message(const xmlNode *segment)
{
    return hl7_names_header(span_of((const char *)segment->name)) || form_is(segment, "BTS") ||
           form_is(segment, "FTS");
}

static bool write_segments(xmlNode *header, GString *out, GError **error)
{
    if (!write_delimiters(header, out, error))
        return false;
    Notation notation = notation_of_hl7(hl7_delimiters(span_of_string(out)));
    FormWriter writer = {.notation = &notation, .out = out};
    for (xmlNode *segment = header; segment; segment = xmlNextElementSibling(segment)) {
        if (segment != header && ends_a_message(segment))
            return fail(error, "<HL7> holds one message, so segment %zu cannot be <%s>",
                        writer.segments + 1, segment->name);
        if (!form_write_segment(&writer, segment, segment == header ? 2 : 0, error))
            return false;
        g_string_append_c(out, '\r');
    }
    return true;
}

Message *hl7_from_xml(xmlDoc *tree, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    xmlNode *header = form_first_segment(tree, HL7_XML_ROOT, "MSH", error);
    if (!header || !write_segments(header, text, error))
        return NULL;

    g_autofree char *fallback = form_value(header->parent, "charset");
    if (fallback && !charset_extends_ascii(fallback)) {
        fail(error, "the attribute charset of <HL7> names no charset that HL7 can be written in");
        return NULL;
    }
    const char *charset = choose_charset(span_of_string(text), fallback);
    GString *encoded = message_encode(&hl7_format, span_of_string(text), charset, error);
    if (!encoded)
        return NULL;
    Message *message = message_new(&hl7_format, encoded);
    hl7_label(message, hl7_decode(message, MARK_NONE, fallback, text));
    return form_unless_faulty(message, error);
}
