#include "format/xml_format.h"

#include "format/charset.h"
#include "format/cutting.h"
#include "format/xml_parse.h"

#include <libxml/xmlsave.h>

enum {
    MAX_TYPE = 128
};

/* Only names that iconv knows are interned, as those are never freed. */
static void set_charset(Message *message)
{
    Span text = span_of_string(message->text);
    Span declared = xml_declared_encoding(text);
    if (!declared.length)
        return;
    g_autofree char *name = g_ascii_strup(declared.data, (gssize)declared.length);
    if (g_str_equal(name, "UTF-8") || g_str_equal(name, "UTF8") ||
        name[strspn(name, G_CSET_A_2_Z G_CSET_DIGITS "._-")] ||
        (!message->oversize && charset_is_ascii(text)))
        return;
    g_autoptr(GString) probe = charset_encode(name, span_of("<"));
    if (probe && span_is(span_of_string(probe), "<"))
        message->charset = g_intern_string(name);
}

static Reader *open_xml(int fd, Position from, const ReadOptions *options)
{
    return cutting_open(&xml_format, xml_cut_file, fd, from, options);
}

static bool next_xml(Reader *reader, Message **message, GError **error)
{
    if (!cutting_next(reader, message, error))
        return false;
    if (*message)
        set_charset(*message);
    return true;
}

static bool copy_xml(int fd, Position start, Sink out, GError **error)
{
    return cutting_copy(xml_cut_file, fd, start, out, error);
}

static xmlDoc *to_xml(const Message *message, GError **error)
{
    return xml_parse(span_of_string(message->text), NULL, error);
}

static void set_type(Message *message, const xmlDoc *tree)
{
    Span name = span_of((const char *)xmlDocGetRootElement(tree)->name);
    g_free(message->type);
    message->type = span_dup(charset_slice_utf8(name, 0, MAX_TYPE));
}

static void examine(Message *message)
{
    g_autoptr(GError) error = NULL;
    if (message_tree(message, &error))
        set_type(message, message->tree);
    else
        message->fault = g_strdup(error->message);
}

static void skim(Message *message)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(xmlDoc) root = xml_parse_root(span_of_string(message->text), &error);
    if (root)
        set_type(message, root);
    else
        message->fault = g_strdup(error->message);
}

static int append_output(void *text, const char *bytes, int length)
{
    g_string_append_len(text, bytes, length);
    return length;
}

/* A stylesheet can make a tree that is no document. */
static bool has_one_root(const xmlDoc *tree)
{
    unsigned roots = 0;
    for (const xmlNode *node = tree->children; node; node = node->next) {
        if (xmlNodeIsText(node) && !xmlIsBlankNode(node))
            return false;
        roots += node->type == XML_ELEMENT_NODE;
    }
    return roots == 1;
}

static Message *from_xml(xmlDoc *tree, GError **error)
{
    if (!has_one_root(tree)) {
        fail(error, "an XML document needs exactly one root element, and no text outside it");
        return NULL;
    }
    g_autoptr(Message) message = message_new(&xml_format, g_string_new(NULL));
    xmlSaveCtxt *saver = xmlSaveToIO(append_output, NULL, message->text, "UTF-8", XML_SAVE_AS_XML);
    bool saved = saver && xmlSaveDoc(saver, tree) >= 0;
    if (xmlSaveClose(saver) < 0 || !saved) {
        fail(error, "the XML document cannot be written in UTF-8");
        return NULL;
    }
    set_type(message, tree);
    return g_steal_pointer(&message);
}

bool xml_append_element(GString *out, xmlNode *element)
{
    xmlSaveCtxt *saver = xmlSaveToIO(append_output, NULL, out, "UTF-8", XML_SAVE_AS_XML);
    if (!saver)
        g_error("out of memory");
    xmlSaveTree(saver, element);
    return xmlSaveClose(saver) >= 0;
}

const Format xml_format = {
    .name = "XML",
    .ending = ".xml",
    .media_type = "application/xml",
    .survey = cutting_survey_text,
    .open = open_xml,
    .next = next_xml,
    .close = cutting_close,
    .copy = copy_xml,
    .write_rejected = cutting_write_rejected,
    .name_place = cutting_name_line,
    .examine = examine,
    .skim = skim,
    .to_xml = to_xml,
    .from_xml = from_xml,
    .check_path = xml_check_path,
    .read_field = xml_read_field,
};
