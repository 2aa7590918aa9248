#include "format/xml_parse.h"

#include "format/charset.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>

/* Without HUGE, a text over 10 MB is silently cut short. It also lifts libxml2's own limits. */
#define OPTIONS (XML_PARSE_NONET | XML_PARSE_HUGE | XML_PARSE_BIG_LINES | XML_PARSE_NOCDATA)

/* libxml2's own words quote the document, so they cannot go in a log. */
static const char *explain(int code)
{
    switch (code) {
    case XML_ERR_DOCUMENT_EMPTY:
        return "the root element should start here, with <";
    case XML_ERR_DOCUMENT_END:
        return "something follows the end of the root element";
    case XML_ERR_TAG_NOT_FINISHED:
        return "the document ends before its elements are closed, as if it were cut short";
    case XML_ERR_INVALID_CHAR:
        return "a character is not allowed in XML, or is not in the declared encoding";
    case XML_ERR_INVALID_CHARREF:
    case XML_ERR_INVALID_DEC_CHARREF:
    case XML_ERR_INVALID_HEX_CHARREF:
        return "a character reference (&#...;) is not valid";
    case XML_ERR_ENTITYREF_SEMICOL_MISSING:
    case XML_ERR_UNDECLARED_ENTITY:
        return "an & starts no entity that XML knows; write a plain & as &amp;";
    case XML_ERR_NAME_REQUIRED:
        return "a name is missing or not valid; in text, write & as &amp; and < as &lt;";
    case XML_ERR_GT_REQUIRED:
    case XML_ERR_SPACE_REQUIRED:
        return "a tag lacks its >, or a blank between its parts";
    case XML_ERR_ATTRIBUTE_NOT_STARTED:
    case XML_ERR_ATTRIBUTE_NOT_FINISHED:
    case XML_ERR_ATTRIBUTE_WITHOUT_VALUE:
    case XML_ERR_LT_IN_ATTRIBUTE:
        return "an attribute needs a value in quotes, with no < in it";
    case XML_ERR_ATTRIBUTE_REDEFINED:
    case XML_NS_ERR_ATTRIBUTE_REDEFINED:
        return "an element has the same attribute twice";
    case XML_NS_ERR_UNDEFINED_NAMESPACE:
        return "a namespace prefix is not declared";
    case XML_ERR_COMMENT_NOT_FINISHED:
    case XML_ERR_HYPHEN_IN_COMMENT:
        return "a comment is not closed, or holds --";
    case XML_ERR_CDATA_NOT_FINISHED:
        return "a CDATA section is not closed";
    case XML_ERR_MISPLACED_CDATA_END:
        return "]]> stands in text; write its > as &gt;";
    case XML_ERR_RESERVED_XML_NAME:
        return "the XML declaration must come first, and be in lower case";
    case XML_ERR_VERSION_MISSING:
    case XML_ERR_UNKNOWN_VERSION:
    case XML_ERR_XMLDECL_NOT_FINISHED:
    case XML_ERR_STRING_NOT_STARTED:
    case XML_ERR_STRING_NOT_CLOSED:
        return "the XML declaration is not valid";
    case XML_ERR_ENCODING_NAME:
    case XML_ERR_UNSUPPORTED_ENCODING:
        return "the XML declaration names an encoding that smm does not know";
    case XML_ERR_INVALID_ENCODING:
    case XML_I18N_CONV_FAILED:
        return "the text is not in the encoding that the XML declaration names";
    default:
        return "the markup is not well-formed XML";
    }
}

typedef struct {
    GError *error; /* the first */
    bool undecodable;
} Findings;

static void note_error(void *target, xmlError *problem)
{
    Findings *findings = target;
    /* The decoder runs ahead and knows no line. The parser then stops where it did. */
    if (problem->domain == XML_FROM_I18N || problem->domain == XML_FROM_IO) {
        findings->undecodable = true;
        return;
    }
    bool is_harmless = problem->level == XML_ERR_WARNING || problem->code == XML_WAR_NS_URI ||
                       problem->domain == XML_FROM_VALID || problem->domain == XML_FROM_DTD;
    if (is_harmless || findings->error)
        return;
    if (problem->code == XML_ERR_TAG_NAME_MISMATCH && !findings->undecodable)
        fail(&findings->error,
             "line %d: the end tag </%.*s> does not match the start tag on line %d", problem->line,
             SPAN_ARGUMENTS(charset_slice_utf8(span_of(problem->str2), 0, 80)), problem->int1);
    else
        fail(&findings->error, "line %d: %s", problem->line,
             explain(findings->undecodable ? XML_I18N_CONV_FAILED : problem->code));
}

static void refuse(xmlParserCtxt *parser, const char *reason)
{
    Findings *findings = parser->_private;
    if (!findings->error)
        fail(&findings->error, "line %d: %s", xmlSAX2GetLineNumber(parser), reason);
    xmlStopParser(parser);
}

static void refuse_doctype(void *parser, G_GNUC_UNUSED const xmlChar *name,
                           G_GNUC_UNUSED const xmlChar *public_id,
                           G_GNUC_UNUSED const xmlChar *system_id)
{
    refuse(parser, "a DOCTYPE is not allowed, as it can bring in other files; remove it");
}

static void start_element(void *context, const xmlChar *name, const xmlChar *prefix,
                          const xmlChar *uri, int namespace_count, const xmlChar **namespaces,
                          int attribute_count, int defaulted_count, const xmlChar **attributes)
{
    xmlParserCtxt *parser = context;
    if (parser->nameNr >= XML_MAX_DEPTH)
        refuse(parser, "elements are nested more than " G_STRINGIFY(XML_MAX_DEPTH) " deep");
    else if (parser->nsNr / 2 > XML_MAX_ATTRIBUTES)
        refuse(parser, "more than " G_STRINGIFY(XML_MAX_ATTRIBUTES) " namespaces are declared");
    else
        xmlSAX2StartElementNs(parser, name, prefix, uri, namespace_count, namespaces,
                              attribute_count, defaulted_count, attributes);
}

static bool is_crowded(const char *tag, const char *end)
{
    unsigned count = 0;
    char quote = '\0';
    for (const char *at = tag + 1; at < end && *at != '<' && (quote || *at != '>'); at++) {
        if (quote && *at == quote) {
            quote = '\0';
        } else if (!quote && (*at == '"' || *at == '\'')) {
            quote = *at;
            count++;
        }
    }
    return count > XML_MAX_ATTRIBUTES && tag[1] != '!' && tag[1] != '?';
}

/* libxml2 compares each attribute with every other before it calls us, so they are counted first.
 * A tag holds no <, which leaves only the long stretches without one to look at. */
static bool check_attributes(Span text, GError **error)
{
    const size_t stride = XML_MAX_ATTRIBUTES * strlen(" a=''");
    const char *end = text.data + text.length;
    const char *tag = memchr(text.data, '<', text.length);
    while (tag && (size_t)(end - tag) > stride) {
        const char *next = memrchr(tag + 1, '<', stride);
        if (!next && is_crowded(tag, end))
            return fail(error, "line %zu: an element has more than %d attributes",
                        text_line_at(text, (size_t)(tag - text.data)), XML_MAX_ATTRIBUTES);
        tag = next ? next : memchr(tag + 1, '<', (size_t)(end - tag - 1));
    }
    return true;
}

static xmlDoc *parse(Span text, const char *url, Findings *findings)
{
    xmlParserCtxt *parser = xmlNewParserCtxt();
    if (!parser)
        g_error("out of memory");
    parser->_private = findings;
    parser->sax->internalSubset = refuse_doctype;
    parser->sax->startElementNs = start_element;
    xmlDoc *tree = xmlCtxtReadMemory(parser, text.data, (int)text.length, url, NULL, OPTIONS);
    if (findings->undecodable)
        refuse(parser, explain(XML_I18N_CONV_FAILED));
    else if (!tree)
        refuse(parser, explain(XML_ERR_INTERNAL_ERROR));
    else if (parser->input->cur < parser->input->end) /* libxml2 takes a NUL for the end */
        refuse(parser, explain(XML_ERR_DOCUMENT_END));
    xmlFreeParserCtxt(parser);
    return tree;
}

xmlDoc *xml_parse(Span text, const char *url, GError **error)
{
    if (!text.length || text.length > INT_MAX / 2) {
        fail(error, "line 1: the document is %s", text.length ? "larger than 1 GB" : "empty");
        return NULL;
    }
    if (!check_attributes(text, error))
        return NULL;

    /* The thread's handler, since the decoder's errors do not go through the parser's. */
    xmlStructuredErrorFunc outer_handler = xmlStructuredError;
    void *outer_target = xmlStructuredErrorContext;
    Findings findings = {0};
    xmlSetStructuredErrorFunc(&findings, note_error);
    g_autoptr(xmlDoc) tree = parse(text, url, &findings);
    xmlSetStructuredErrorFunc(outer_target, outer_handler);
    if (!findings.error)
        return g_steal_pointer(&tree);
    g_propagate_error(error, findings.error);
    return NULL;
}
