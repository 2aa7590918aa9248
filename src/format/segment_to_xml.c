/* Makes elements of segments. */
#include "format/charset.h"
#include "format/hl7.h"
#include "format/segment_xml.h"
#include "util/xml.h"

#include <limits.h>

FormBuilder form_builder_start(const char *root, const Notation *notation)
{
    xmlDoc *tree = xmlNewDoc(BAD_CAST "1.0");
    tree->dict = xmlDictCreate();
    xmlNode *element = xmlNewDocNode(tree, NULL, BAD_CAST root, NULL);
    element->line = 1;
    xmlDocSetRootElement(tree, element);
    return (FormBuilder){.notation = notation,
                         .tree = tree,
                         .root = element,
                         .text = g_string_new(NULL),
                         .scratch = g_string_new(NULL)};
}

void form_builder_clear(FormBuilder *builder)
{
    xmlFreeDoc(builder->tree);
    string_free(builder->text);
    string_free(builder->scratch);
}

/* Where libxml2 looks for a line number: past 65534, only a text node can hold one. */
static xmlNode *attach(FormBuilder *builder, xmlNode *parent, xmlNode *node)
{
    node->line = (unsigned short)MIN(builder->segments, USHRT_MAX);
    if (node->line == USHRT_MAX && node->type == XML_TEXT_NODE)
        node->psvi = GSIZE_TO_POINTER(builder->segments);
    return xmlAddChild(parent, node);
}

static xmlNode *add_element(FormBuilder *builder, xmlNode *parent, const char *name, GError **error)
{
    if (++builder->elements <= MAX_FORM_ELEMENTS)
        return attach(builder, parent, xmlNewDocNode(builder->tree, NULL, BAD_CAST name, NULL));
    fail(error, "its XML form would have more than %d elements; split the message",
         MAX_FORM_ELEMENTS);
    return NULL;
}

static xmlNode *add_part(FormBuilder *builder, xmlNode *parent, unsigned position, GError **error)
{
    if (position > MAX_PART_POSITION) {
        fail(error, "%s in segment %zu has more than %d parts", parent->name, builder->segments,
             MAX_PART_POSITION);
        return NULL;
    }
    /* printf would take a third of all the time. */
    char name[sizeof "PID.999.999.999"];
    char *end = stpcpy(stpcpy(name, (const char *)parent->name), ".");
    for (unsigned unit = 100; unit; unit /= 10)
        if (position >= unit)
            *end++ = (char)('0' + position / unit % 10);
    *end = '\0';
    return add_element(builder, parent, name, error);
}

static bool check_text(FormBuilder *builder, const xmlNode *element, Span text, GError **error)
{
    size_t offset;
    return xml_append_text(g_string_truncate(builder->scratch, 0), text, &offset) ||
           fail(error, "%s in segment %zu holds the byte 0x%02X, which XML forbids", element->name,
                builder->segments, (unsigned char)text.data[offset]);
}

static void add_text(FormBuilder *builder, xmlNode *element, Span text)
{
    if (text.length)
        attach(builder, element,
               xmlNewDocTextLen(builder->tree, BAD_CAST text.data, (int)text.length));
}

static bool add_value(FormBuilder *builder, xmlNode *element, Span raw, GError **error)
{
    if (!check_text(builder, element, raw, error))
        return false;
    for (;;) {
        Span sequence;
        bool has_sequence = notation_take_text(builder->notation, &raw,
                                               g_string_truncate(builder->text, 0), &sequence);
        add_text(builder, element, span_of_string(builder->text));
        if (!has_sequence)
            return true;
        xmlNode *escape = add_element(builder, element, "escape", error);
        if (!escape)
            return false;
        g_autofree char *value = span_dup(sequence);
        xmlNewProp(escape, BAD_CAST "V", BAD_CAST value);
    }
}

/* Fills `parent` with the parts of `rest` at `level`, numbering them from `position`. An empty last
 * part has an element, so that the delimiters before it come back. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the levels */
static bool add_parts(FormBuilder *builder, xmlNode *parent, Level level, Span rest,
                      unsigned position, GError **error)
{
    const Notation *notation = builder->notation;
    if (level > notation->deepest)
        return add_value(builder, parent, rest, error);

    Level below = level == LEVEL_FIELD ? LEVEL_COMPONENT : level + 1;
    for (Span repeats; notation_next_part(notation, level, &rest, &repeats); position++) {
        if (!repeats.length && rest.data)
            continue;
        for (Span part; notation_next_part(notation, LEVEL_REPEAT, &repeats, &part);) {
            xmlNode *element = add_part(builder, parent, position, error);
            if (!element || (part.length && !add_parts(builder, element, below, part, 1, error)))
                return false;
        }
    }
    return true;
}

static bool add_literal(FormBuilder *builder, xmlNode *segment, unsigned position, Span text,
                        GError **error)
{
    xmlNode *element = add_part(builder, segment, position, error);
    if (!element || !check_text(builder, element, text, error))
        return false;
    add_text(builder, element, text);
    return true;
}

bool form_add_segment(FormBuilder *builder, Span segment, bool declares_delimiters, GError **error)
{
    builder->segments++;
    Span name = {0};
    notation_next_part(builder->notation, LEVEL_FIELD, &segment, &name);
    if (name.length != SEGMENT_NAME_LENGTH || !hl7_starts_with_name(name))
        return fail(error, "segment %zu does not start with a name of three capitals or digits",
                    builder->segments);

    const char terminated[] = {name.data[0], name.data[1], name.data[2], '\0'};
    xmlNode *element = add_element(builder, builder->root, terminated, error);
    if (!element)
        return false;
    if (!declares_delimiters)
        return add_parts(builder, element, LEVEL_FIELD, segment, 1, error);

    Span others = {0};
    notation_next_part(builder->notation, LEVEL_FIELD, &segment, &others);
    return add_literal(builder, element, 1, (Span){name.data + name.length, 1}, error) &&
           add_literal(builder, element, 2, others, error) &&
           add_parts(builder, element, LEVEL_FIELD, segment, 3, error);
}

bool form_text_of(const Message *message, GString *scratch, Span *text, GError **error)
{
    *text = span_of(NULL);
    if (message->fault)
        return fail(error, "%s", message->fault);
    return message_as_utf8(message, scratch, text, error);
}
