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
    if (!g_str_equal(name, "UTF-8") && (message->oversize || !charset_is_ascii(text)) &&
        charset_extends_ascii(name))
        message->charset = charset_unless_utf8(name);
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
    .check_path = xml_check_path,
    .read_field = xml_read_field,
};
