/* Paths of local names, such as /Notice/Ship/@id and //Ship/Name. */
#include "format/xml_format.h"
#include "util/take.h"

bool xml_check_path(const char *path, GError **error)
{
    bool valid = path[0] == '/' && path[1] != '\0';
    g_auto(GStrv) steps = g_strsplit(valid ? path + (path[1] == '/' ? 2 : 1) : "", "/", -1);
    for (char **step = steps; *step && valid; step++) {
        bool is_attribute = **step == '@' && !step[1] && (step != steps || path[1] == '/');
        valid = xmlValidateNCName((const xmlChar *)*step + is_attribute, 0) == 0;
    }
    return (valid && *steps) ||
           fail(error, "is not a path in XML; write it like /Notice/Ship/@id or //Ship/Name, "
                       "with no namespace prefixes");
}

/* Compares the steps of `path`, from the last, with `node` and its ancestors. */
static bool is_at_path(const xmlNode *node, Span path)
{
    for (; node->type != XML_DOCUMENT_NODE && !span_is(path, "/"); node = node->parent) {
        const char *slash = memrchr(path.data, '/', path.length);
        if (!slash)
            return false;
        Span step = {slash + 1, (size_t)(path.data + path.length - slash - 1)};
        bool is_attribute = span_starts_with(step, "@");
        if (is_attribute != (node->type == XML_ATTRIBUTE_NODE) ||
            !span_is(span_from(step, is_attribute), (const char *)node->name))
            return false;
        path.length = (size_t)(slash - path.data);
    }
    return path.length <= 1;
}

static void read_if_at_path(const xmlNode *node, Span path, GPtrArray *values)
{
    if (!is_at_path(node, path))
        return;
    xmlChar *text = xmlNodeGetContent(node);
    g_ptr_array_add(values, span_dup(span_trim(span_of((const char *)text))));
    xmlFree(text);
}

xmlNode *xml_next_element(xmlNode *element)
{
    xmlNode *next = xmlFirstElementChild(element);
    for (; !next && element->type == XML_ELEMENT_NODE; element = element->parent)
        next = xmlNextElementSibling(element);
    return next;
}

void xml_read_field(Message *message, const char *path, GPtrArray *values)
{
    xmlDoc *tree = message_tree(message, NULL);
    Span steps = span_of(path);
    bool names_attribute = strchr(path, '@');
    for (xmlNode *node = xmlDocGetRootElement(tree); node; node = xml_next_element(node)) {
        if (!names_attribute)
            read_if_at_path(node, steps, values);
        for (xmlAttr *each = node->properties; each && names_attribute; each = each->next)
            read_if_at_path((const xmlNode *)each, steps, values);
    }
}
