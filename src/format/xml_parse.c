#include "format/xml_parse.h"

#include "format/charset.h"
#include "util/take.h"

#include <libxml/SAX2.h>

/* libxml2 2.14 deprecates the parser's counts, which the limits need, and has no others. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* Without HUGE, a text over 10 MB is silently cut short. It also lifts libxml2's own limits. */
#define OPTIONS (XML_PARSE_NONET | XML_PARSE_HUGE | XML_PARSE_BIG_LINES | XML_PARSE_NOCDATA)

enum {
    LONGEST_TOKEN = 16,
    SLOTS_FOR_A_NAMESPACE = LIBXML_VERSION >= 21200 ? 1 : 2,
};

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
    xmlParserCtxt *parser;
    Span rest;
    GError *error; /* the first */
    bool undecodable;
    bool wants_only_root;
} Parse;

static void note(Parse *parse, const char *cause)
{
    if (!parse->error)
        fail(&parse->error, "line %d: %s", MAX(xmlSAX2GetLineNumber(parse->parser), 1), cause);
}

/* With no decoder, that is. From 2.13 on, a wrong byte is then reported as a decoder's would be. */
static bool is_read_as_utf8(const xmlParserCtxt *parser)
{
    return parser->input && parser->input->buf && !parser->input->buf->encoder;
}

static void note_error(void *target, XmlProblem *problem)
{
    Parse *parse = target;
    /* The decoder runs ahead and knows no line. The parser then stops where it did. */
    if (problem->domain == XML_FROM_I18N || problem->domain == XML_FROM_IO) {
        parse->undecodable = true;
        if (problem->code == XML_ERR_INVALID_ENCODING && is_read_as_utf8(parse->parser))
            note(parse, explain(XML_ERR_INVALID_CHAR));
        return;
    }
    bool is_harmless = problem->level == XML_ERR_WARNING || problem->code == XML_WAR_NS_URI ||
                       problem->domain == XML_FROM_VALID || problem->domain == XML_FROM_DTD;
    if (is_harmless || parse->error)
        return;
    if (problem->code == XML_ERR_TAG_NAME_MISMATCH)
        fail(&parse->error, "line %d: the end tag </%.*s> does not match the start tag on line %d",
             problem->line, SPAN_ARGUMENTS(charset_slice_utf8(span_of(problem->str2), 0, 80)),
             problem->int1);
    else
        note(parse, explain(parse->undecodable ? XML_I18N_CONV_FAILED : problem->code));
}

/* Past these, libxml2's time grows with the square of the size. */
static bool check_limits(Parse *parse, int attribute_count)
{
    if (attribute_count > XML_MAX_ATTRIBUTES)
        note(parse, "an element has more than " G_STRINGIFY(XML_MAX_ATTRIBUTES) " attributes");
    else if (parse->parser->nsNr / SLOTS_FOR_A_NAMESPACE > XML_MAX_ATTRIBUTES)
        note(parse, "more than " G_STRINGIFY(XML_MAX_ATTRIBUTES) " namespaces are declared");
    else if (xmlDictSize(parse->parser->dict) > XML_MAX_NAMES)
        note(parse, "the document has more than " G_STRINGIFY(XML_MAX_NAMES) " different names");
    return !parse->error;
}

/* After a long run of blanks libxml2 does not read ahead, and would miss a ?> or /> that two pieces
 * share. So what closely follows a blank is left for the next piece. */
static size_t piece_length(Span rest, size_t most)
{
    if (rest.length <= most)
        return rest.length;
    for (size_t length = most; length > 0 && most - length < LONGEST_TOKEN; length--)
        if (text_is_blank(rest.data[length - 1]))
            return length;
    return most;
}

/* libxml2 goes on after an error, and reads a whole tag before it reports one. Giving it the text
 * in pieces is what lets both be cut short. */
static int read_piece(void *target, char *buffer, int size)
{
    Parse *parse = target;
    /* The table has five slots for an attribute, and grows by doubling. */
    if (!check_limits(parse, parse->parser->maxatts / 5 / 4))
        return 0;
    size_t count = piece_length(parse->rest, (size_t)size);
    memcpy(buffer, parse->rest.data, count);
    parse->rest = span_from(parse->rest, count);
    return (int)count;
}

static void refuse_doctype(void *context, G_GNUC_UNUSED const xmlChar *name,
                           G_GNUC_UNUSED const xmlChar *public_id,
                           G_GNUC_UNUSED const xmlChar *system_id)
{
    xmlParserCtxt *parser = context;
    note(parser->_private, "a DOCTYPE is not allowed, as it can bring in other files; remove it");
    xmlStopParser(parser);
}

static void start_element(void *context, const xmlChar *name, const xmlChar *prefix,
                          const xmlChar *uri, int namespace_count, const xmlChar **namespaces,
                          int attribute_count, int defaulted_count, const xmlChar **attributes)
{
    xmlParserCtxt *parser = context;
    Parse *parse = parser->_private;
    if (parser->nameNr >= XML_MAX_DEPTH)
        note(parse, "elements are nested more than " G_STRINGIFY(XML_MAX_DEPTH) " deep");
    if (!check_limits(parse, attribute_count))
        xmlStopParser(parser);
    else if (!parse->wants_only_root || !parser->node)
        xmlSAX2StartElementNs(parser, name, prefix, uri, namespace_count, namespaces,
                              attribute_count, defaulted_count, attributes);
}

/* libxml2 may take a NUL for the end. Once it returns, its input may be gone. */
static void end_document(void *context)
{
    xmlParserCtxt *parser = context;
    Parse *parse = parser->_private;
    if (parse->undecodable || parser->input->cur < parser->input->end)
        note(parse, explain(parse->undecodable ? XML_I18N_CONV_FAILED : XML_ERR_DOCUMENT_END));
    xmlSAX2EndDocument(parser);
}

static void ignore_content(xmlSAXHandler *sax)
{
    sax->endElementNs = NULL;
    sax->characters = sax->ignorableWhitespace = NULL;
    sax->comment = NULL;
    sax->processingInstruction = NULL;
    sax->reference = NULL;
}

static xmlDoc *read_tree(Parse *parse, const char *url)
{
    xmlParserCtxt *parser = parse->parser;
    parser->_private = parse;
    parser->sax->internalSubset = refuse_doctype;
    parser->sax->startElementNs = start_element;
    parser->sax->endDocument = end_document;
    if (parse->wants_only_root)
        ignore_content(parser->sax);
    xmlDoc *tree = xmlCtxtReadIO(parser, read_piece, NULL, parse, url, NULL, OPTIONS);
    if (parse->undecodable)
        note(parse, explain(XML_I18N_CONV_FAILED));
    else if (!tree)
        note(parse, explain(XML_ERR_INTERNAL_ERROR));
    return tree;
}

static xmlDoc *parse_text(Span text, const char *url, bool wants_only_root, GError **error)
{
    Parse parse = {.parser = xmlNewParserCtxt(),
                   .rest = text.length ? text : span_of(NULL),
                   .wants_only_root = wants_only_root};
    if (!parse.parser)
        g_error("out of memory");

    /* The thread's handler, since the decoder's errors do not go through the parser's. */
    xmlStructuredErrorFunc outer_handler = xmlStructuredError;
    void *outer_target = xmlStructuredErrorContext;
    xmlSetStructuredErrorFunc(&parse, note_error);
    g_autoptr(xmlDoc) tree = read_tree(&parse, url);
    xmlSetStructuredErrorFunc(outer_target, outer_handler);
    xmlFreeParserCtxt(parse.parser);
    if (!parse.error)
        return g_steal_pointer(&tree);
    g_propagate_error(error, parse.error);
    return NULL;
}

xmlDoc *xml_parse(Span text, const char *url, GError **error)
{
    return parse_text(text, url, false, error);
}

xmlDoc *xml_parse_root(Span text, GError **error)
{
    return parse_text(text, NULL, true, error);
}
