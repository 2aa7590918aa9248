/* Makes segments of elements, which a stylesheet may have written in any way at all. */
#include "format/hl7.h"
#include "format/segment_xml.h"

char *form_value(const xmlNode *element, const char *attribute)
{
    xmlChar *value =
        attribute ? xmlGetNoNsProp(element, BAD_CAST attribute) : xmlNodeGetContent(element);
    char *copy = g_strdup((const char *)value);
    xmlFree(value);
    return copy;
}

static bool is_text(const xmlNode *node)
{
    return node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE;
}

static bool is_remark(const xmlNode *node)
{
    return node->type == XML_COMMENT_NODE || node->type == XML_PI_NODE;
}

/* Whether `parent` holds nothing but elements and their indentation. */
static bool holds_only_elements(const xmlNode *parent)
{
    for (const xmlNode *child = parent->children; child; child = child->next)
        if (child->type != XML_ELEMENT_NODE && !is_remark(child) && !xmlIsBlankNode(child))
            return false;
    return true;
}

static bool is_in_namespace(const xmlNode *element)
{
    return element->ns && element->ns->href && *element->ns->href;
}

static bool check_segments(xmlNode *root, GError **error)
{
    if (!holds_only_elements(root))
        return fail(error, "<%s> holds text outside its segments", root->name);
    for (xmlNode *child = xmlFirstElementChild(root); child; child = xmlNextElementSibling(child)) {
        Span name = span_of((const char *)child->name);
        if (name.length != SEGMENT_NAME_LENGTH || !hl7_starts_with_name(name) ||
            is_in_namespace(child))
            return fail(error,
                        "<%s> is not a segment, which has a name of three capitals or digits, and "
                        "no namespace",
                        child->name);
    }
    return true;
}

xmlNode *form_first_segment(xmlDoc *tree, const char *root, const char *first, GError **error)
{
    xmlNode *element = xmlDocGetRootElement(tree);
    if (!form_is(element, root) || is_in_namespace(element)) {
        fail(error, "the root element must be <%s>, in no namespace", root);
        return NULL;
    }
    if (!check_segments(element, error))
        return NULL;
    xmlNode *segment = xmlFirstElementChild(element);
    if (form_is(segment, first))
        return segment;
    fail(error, "<%s> must start with <%s>", root, first);
    return NULL;
}

static bool refuse(const FormWriter *writer, const xmlNode *node, const char *predicate,
                   GError **error)
{
    return fail(error, "<%s> in segment %zu %s", node->name, writer->segments, predicate);
}

static bool is_escape(const FormWriter *writer, const xmlNode *node)
{
    return writer->notation->escape != NO_DELIMITER && node->type == XML_ELEMENT_NODE &&
           form_is(node, "escape");
}

static bool write_escape(FormWriter *writer, const xmlNode *escape, GError **error)
{
    g_autofree char *sequence = form_value(escape, "V");
    if (!sequence || escape->children)
        return refuse(writer, escape, "must be empty, and have the attribute V", error);
    for (const char *at = sequence; *at; at++)
        if (notation_is_delimiter(writer->notation, *at) || g_ascii_iscntrl(*at))
            return refuse(writer, escape, "has a delimiter or a control character in V", error);
    g_string_append_printf(writer->out, "%c%s%c", writer->notation->escape, sequence,
                           writer->notation->escape);
    return true;
}

static bool write_text(FormWriter *writer, const xmlNode *node, GError **error)
{
    const char *text = node->content ? (const char *)node->content : "";
    if (notation_escape(writer->notation, span_of(text), writer->out))
        return true;
    return refuse(writer, node->parent,
                  strpbrk(text, "\r\n")
                      ? "holds a line break, which the message cannot; use normalize-space()"
                      : "holds a delimiter, and the message declares no character to escape it",
                  error);
}

static bool write_value(FormWriter *writer, const xmlNode *element, GError **error)
{
    for (const xmlNode *child = element->children; child; child = child->next) {
        bool written = is_remark(child);
        if (is_text(child))
            written = write_text(writer, child, error);
        else if (is_escape(writer, child))
            written = write_escape(writer, child, error);
        else if (!written)
            refuse(writer, child, "stands where only text can", error);
        if (!written)
            return false;
    }
    return true;
}

static bool has_parts(const FormWriter *writer, const xmlNode *element)
{
    for (const xmlNode *child = element->children; child; child = child->next)
        if (child->type == XML_ELEMENT_NODE && !is_escape(writer, child))
            return true;
    return false;
}

/* 0 unless the part is named after its parent. */
static unsigned position_of(const xmlNode *part)
{
    const char *parent = (const char *)part->parent->name;
    const char *name = (const char *)part->name;
    size_t length = strlen(parent);
    if (is_in_namespace(part) || strncmp(name, parent, length) != 0 || name[length] != '.')
        return 0;
    name += length + 1;
    unsigned position = take_part_position(&name);
    return *name ? 0 : position;
}

/* Writes the separators between the part at `previous`, which may be 0, and this one. */
static bool move_to(FormWriter *writer, const xmlNode *part, Level level, unsigned previous,
                    GError **error)
{
    unsigned position = position_of(part);
    if (!position)
        return fail(error, "<%s> in segment %zu is not a part of <%s>, such as <%s.1>", part->name,
                    writer->segments, part->parent->name, part->parent->name);
    if (position > MAX_PART_POSITION)
        return refuse(writer, part, "has a position over " G_STRINGIFY(MAX_PART_POSITION), error);
    if (position < previous)
        return refuse(writer, part, "is out of order", error);
    bool repeats = position == previous;
    if (repeats && level != LEVEL_FIELD)
        return refuse(writer, part, "stands twice, but only a field can repeat", error);

    /* A segment's name stands before its first field; nothing stands before a first component. */
    unsigned count = repeats ? 1 : position - MAX(previous, level == LEVEL_FIELD ? 0U : 1U);
    int separator = writer->notation->separators[repeats ? LEVEL_REPEAT : level];
    if (count && separator == NO_DELIMITER)
        return refuse(writer, part,
                      repeats ? "repeats, but the message has no repetition separator"
                              : "needs a separator that the message does not declare",
                      error);
    while (count--)
        g_string_append_c(writer->out, (char)separator);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the levels */
static bool write_parts(FormWriter *writer, xmlNode *parent, Level level, unsigned written,
                        GError **error)
{
    if (level > writer->notation->deepest || (level > LEVEL_FIELD && !has_parts(writer, parent)))
        return write_value(writer, parent, error);
    if (!holds_only_elements(parent))
        return refuse(writer, parent, "holds text outside its parts", error);

    Level below = level == LEVEL_FIELD ? LEVEL_COMPONENT : level + 1;
    unsigned previous = written;
    for (xmlNode *part = xmlFirstElementChild(parent); part; part = xmlNextElementSibling(part)) {
        unsigned position = position_of(part);
        if (position && position <= written && previous == written)
            continue;
        if (!move_to(writer, part, level, previous, error) ||
            !write_parts(writer, part, below, 0, error))
            return false;
        previous = position;
    }
    return true;
}

bool form_write_segment(FormWriter *writer, xmlNode *segment, unsigned written, GError **error)
{
    writer->segments++;
    if (!written)
        g_string_append(writer->out, (const char *)segment->name);
    return write_parts(writer, segment, LEVEL_FIELD, written, error);
}

Message *form_unless_faulty(Message *message, GError **error)
{
    if (!message->fault)
        return message;
    fail(error, "%s", message->fault);
    message_free(message);
    return NULL;
}
