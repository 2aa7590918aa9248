#include "transform/result.h"

#include "format/charset.h"
#include "format/file_format.h"
#include "format/xml_format.h"
#include "format/xml_parse.h"
#include "transform/sandbox.h"
#include "util/buffer.h"

#include <libxml/parserInternals.h>
#include <libxslt/imports.h>
#include <libxslt/xsltutils.h>

static const char *method_of(const Output *output)
{
    const xmlChar *method;
    XSLT_GET_IMPORT_PTR(method, output->style, method)
    return (const char *)method;
}

/* NULL for UTF-8. */
static const char *encoding_of(const Output *output)
{
    const xmlChar *encoding;
    XSLT_GET_IMPORT_PTR(encoding, output->style, encoding)
    bool is_utf8 =
        !encoding || xmlParseCharEncoding((const char *)encoding) == XML_CHAR_ENCODING_UTF8;
    return is_utf8 ? NULL : (const char *)encoding;
}

bool output_check(const Output *output, GError **error)
{
    if (output->style->methodURI)
        return fail(error, "has an xsl:output method that is none of xml, text and html");
    const char *encoding = encoding_of(output);
    bool is_name = encoding && charset_is_plain_name(encoding);
    g_autoptr(GString) probe = is_name ? charset_encode(encoding, span_of("<")) : NULL;
    return !encoding || probe ||
           fail(error, "has an xsl:output encoding that smm does not know; try UTF-8");
}

static bool check_size(const Output *output, const GString *text, GError **error)
{
    return text->len <= output->largest ||
           fail(error, "gives a result over the Max Message Size of %zu bytes", output->largest);
}

typedef struct {
    GString *text;
    size_t largest;
} Page;

static int add_to_page(void *data, const char *bytes, int length)
{
    Page *page = data;
    if (page->text->len > page->largest)
        return -1;
    g_string_append_len(page->text, bytes, length);
    return length;
}

static GString *write_out(const Output *output, xmlDoc *tree, const char *encoding, GError **error)
{
    g_auto(Sandbox) sandbox;
    sandbox_enter(&sandbox, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Page page = {text, output->largest};
    xmlOutputBuffer *buffer = xmlOutputBufferCreateIO(
        add_to_page, NULL, &page, encoding ? xmlFindCharEncodingHandler(encoding) : NULL);
    bool written = xsltSaveResultTo(buffer, tree, output->style) >= 0;
    written &= xmlOutputBufferClose(buffer) >= 0 && !sandbox_complaint(&sandbox);
    if (!check_size(output, text, error))
        return NULL;
    if (!written)
        fail(error, "gives a result that cannot be written in %s", encoding ? encoding : "UTF-8");
    else if (span_trim(span_of_string(text)).length == 0)
        fail(error, "gives an empty result");
    else
        return g_steal_pointer(&text);
    return NULL;
}

static Message *as_file(const Output *output, const char *type, GString *text)
{
    if (!text)
        return NULL;
    Message *message = message_new(&file_format, text);
    message->text_type = type;
    message->charset = g_intern_string(encoding_of(output));
    return message;
}

/* libxml2 would write a character that the encoding lacks as "&#8364;", which text cannot mean. */
static Message *as_text(const Output *output, xmlDoc *tree, GError **error)
{
    const char *encoding = encoding_of(output);
    g_autoptr(GString) text = write_out(output, tree, NULL, error);
    if (!text || !encoding)
        return as_file(output, "text/plain", g_steal_pointer(&text));
    GString *encoded = charset_encode(encoding, span_of_string(text));
    if (!encoded)
        fail(error, "gives a character that its output encoding, %s, lacks", encoding);
    return as_file(output, "text/plain", encoded);
}

/* Whether its text must read back as this very tree. */
static bool is_document(xmlDoc *tree)
{
    for (const xmlNode *node = tree->children; node; node = node->next)
        if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
            return false;
    for (xmlNode *element = xmlDocGetRootElement(tree); element;
         element = xml_next_element(element))
        for (const xmlNode *node = element->children; node; node = node->next)
            if (node->name == xmlStringTextNoenc)
                return false;
    return xmlChildElementCount((xmlNode *)tree) == 1;
}

static Message *read_back(const GString *text, GError **error)
{
    ReadOptions options = {.charset = "UTF-8",
                           .max_message_size = 2 * text->len,
                           .file_name = "",
                           .memory = span_of_string(text)};
    g_autoptr(Reader) reader = xml_format.open(IN_MEMORY, 0, &options);
    g_autoptr(Message) message = NULL;
    if (xml_format.next(reader, &message, NULL) && message)
        message_examine(message);
    if (message && !message->fault) {
        g_autoptr(Message) second = NULL;
        if (xml_format.next(reader, &second, NULL) && !second)
            return g_steal_pointer(&message);
        message->fault = g_strdup("something follows the root element");
    }
    fail(error, "gives a result that is not XML (%s); for text, say <xsl:output method=\"text\"/>",
         message ? message->fault : "it has no root");
    return NULL;
}

/* May take the tree over. */
static Message *as_xml(const Output *output, xmlDoc **tree, GError **error)
{
    const char *encoding = encoding_of(output);
    g_autoptr(GString) text = write_out(output, *tree, encoding, error);
    if (!text)
        return NULL;
    if (encoding || !is_document(*tree))
        return read_back(text, error);
    Message *message = message_new(&xml_format, g_steal_pointer(&text));
    message->tree = g_steal_pointer(tree);
    message_examine(message);
    return message;
}

static const Format *format_with_root(const xmlNode *root)
{
    for (const Format *const *format = formats; root && !root->ns && *format; format++)
        if (xmlStrEqual(root->name, BAD_CAST(*format)->xml_root))
            return *format;
    return NULL;
}

static Message *as_format(const Format *format, xmlDoc *tree, GError **error)
{
    if (xmlChildElementCount((xmlNode *)tree) > 1) {
        fail(error, "gives several %s messages, and may give only one", format->name);
        return NULL;
    }
    Message *message = format->from_xml(tree, error);
    if (!message)
        g_prefix_error(error, "gives faulty %s: ", format->name);
    return message;
}

static Message *convert(const Output *output, xmlDoc **tree, GError **error)
{
    const char *method = method_of(output);
    const Format *format = method ? NULL : format_with_root(xmlDocGetRootElement(*tree));
    if (format)
        return as_format(format, *tree, error);
    if (g_strcmp0(method, "text") == 0)
        return as_text(output, *tree, error);
    if ((*tree)->type == XML_HTML_DOCUMENT_NODE)
        return as_file(output, "text/html", write_out(output, *tree, encoding_of(output), error));
    return as_xml(output, tree, error);
}

Message *result_to_message(const Output *output, xmlDoc *tree, GError **error)
{
    g_autoptr(xmlDoc) owned = tree;
    g_autoptr(Message) message = convert(output, &owned, error);
    if (!message || !check_size(output, message->text, error))
        return NULL;
    buffer_fit(message->text);
    return g_steal_pointer(&message);
}
