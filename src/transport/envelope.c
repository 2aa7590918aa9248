#include "transport/envelope.h"

#include "format/hl7.h"
#include "util/buffer.h"
#include "util/header.h"

#include <libxml/parser.h>

/* The parser remembers every name that it has met, so past this many bytes it is replaced. */
#define MAX_DICTIONARY_SIZE ((size_t)16 * 1024)

/* What an open element is to us. */
typedef enum {
    PLACE_DOCUMENT,
    PLACE_OUTSIDE_BODY,
    PLACE_ENVELOPE,
    PLACE_BODY,
    PLACE_IN_BODY,
    PLACE_TEXT, /* all text in here is the result */
    PLACE_FAULT,
    PLACE_FAULT_CODE,
    PLACE_FAULT_REASON,
    PLACE_FAULT_DETAIL,
    PLACE_FAULT_ELEMENT,
    PLACE_IN_DETAIL,
    PLACE_ASIDE, /* a fault's Retry, or else CredentialsValid */
    PLACE_IGNORED,
} Place;

typedef struct {
    const char *wanted;
    Span unread;
    size_t read_since_event;
    size_t text_size;
    unsigned depth;
    unsigned nodes;
    bool is_envelope;
    bool has_fault;
    bool has_text;
    bool has_hl7;
    bool has_dtd;
    bool too_complex;
} Progress;

struct EnvelopeReader {
    xmlParserCtxt *parser;
    GString *text;
    GString *hl7; /* until `has_hl7`, the text since the last tag */
    GString *fault_name;
    GString *fault_code;
    GString *fault_detail;
    GString *aside;
    Progress progress;
    uint8_t places[ENVELOPE_MAX_DEPTH + 1];
};

static bool is(const char *name, const char *expected)
{
    return strcmp(name, expected) == 0;
}

static Place enter_text(Progress *progress)
{
    if (progress->has_text)
        return PLACE_IGNORED;
    progress->has_text = true;
    return PLACE_TEXT;
}

static Place enter_body_child(EnvelopeReader *reader, Place parent, const char *name)
{
    Progress *progress = &reader->progress;
    if (progress->has_fault)
        return PLACE_IGNORED;
    if (parent == PLACE_BODY && is(name, "Fault")) {
        progress->has_fault = true;
        progress->has_text = false;
        g_string_truncate(reader->text, 0);
        g_string_truncate(reader->aside, 0);
        return PLACE_FAULT;
    }
    if (is(name, "CredentialsValid"))
        return PLACE_ASIDE;
    return is(name, progress->wanted) ? enter_text(progress) : PLACE_IN_BODY;
}

static Place enter_root(Progress *progress, const char *name)
{
    if (!progress->wanted) {
        progress->is_envelope = g_ascii_strcasecmp(name, "html") != 0;
        return progress->is_envelope ? enter_text(progress) : PLACE_IGNORED;
    }
    progress->is_envelope = is(name, "Envelope");
    return progress->is_envelope ? PLACE_ENVELOPE : PLACE_OUTSIDE_BODY;
}

static Place enter_detail(EnvelopeReader *reader, const char *name)
{
    if (is(name, "Retry"))
        return PLACE_ASIDE;
    if (reader->fault_name->len > 0)
        return PLACE_IN_DETAIL;
    g_string_assign(reader->fault_name, name);
    return PLACE_FAULT_ELEMENT;
}

static Place enter(EnvelopeReader *reader, Place parent, const char *name)
{
    Progress *progress = &reader->progress;
    switch (parent) {
    case PLACE_DOCUMENT:
        return enter_root(progress, name);
    case PLACE_ENVELOPE:
        return is(name, "Body") ? PLACE_BODY : PLACE_OUTSIDE_BODY;
    case PLACE_BODY:
    case PLACE_IN_BODY:
        return enter_body_child(reader, parent, name);
    case PLACE_FAULT:
        if (is(name, "Detail") || is(name, "detail"))
            return PLACE_FAULT_DETAIL;
        if (is(name, "Code") || is(name, "faultcode"))
            return PLACE_FAULT_CODE;
        if (is(name, "Reason"))
            return PLACE_FAULT_REASON;
        return is(name, "faultstring") ? enter_text(progress) : PLACE_IGNORED;
    case PLACE_FAULT_REASON:
        return is(name, "Text") ? enter_text(progress) : PLACE_IGNORED;
    case PLACE_FAULT_DETAIL:
    case PLACE_FAULT_ELEMENT:
        return enter_detail(reader, name);
    default:
        return parent;
    }
}

/* At each tag, keeps the text before it if that is the first HL7. */
static void pass_tag(EnvelopeReader *reader)
{
    Progress *progress = &reader->progress;
    progress->read_since_event = 0;
    if (!progress->wanted && reader->text->len > 0)
        g_string_append_c(reader->text, '\n');
    if (reader->fault_detail->len > 0)
        g_string_append_c(reader->fault_detail, ' ');
    if (progress->has_hl7 || reader->hl7->len == 0)
        return;
    progress->has_hl7 = hl7_is_header(span_trim(span_of_string(reader->hl7)));
    if (!progress->has_hl7)
        g_string_truncate(reader->hl7, 0);
}

static bool admit_nodes(EnvelopeReader *reader, int count)
{
    Progress *progress = &reader->progress;
    progress->nodes += (unsigned)count;
    if (progress->nodes <= ENVELOPE_MAX_NODES && progress->depth < ENVELOPE_MAX_DEPTH)
        return true;
    progress->too_complex = true;
    xmlStopParser(reader->parser);
    return false;
}

static void on_start(void *data, const xmlChar *name, const xmlChar *prefix G_GNUC_UNUSED,
                     const xmlChar *uri G_GNUC_UNUSED, int namespace_count,
                     const xmlChar **namespaces G_GNUC_UNUSED, int attribute_count,
                     int defaulted_count G_GNUC_UNUSED, const xmlChar **attributes G_GNUC_UNUSED)
{
    EnvelopeReader *reader = data;
    if (!admit_nodes(reader, 1 + namespace_count + attribute_count))
        return;
    pass_tag(reader);
    Place place = enter(reader, reader->places[reader->progress.depth], (const char *)name);
    reader->places[++reader->progress.depth] = place;
}

static void on_end(void *data, const xmlChar *name G_GNUC_UNUSED,
                   const xmlChar *prefix G_GNUC_UNUSED, const xmlChar *uri G_GNUC_UNUSED)
{
    EnvelopeReader *reader = data;
    pass_tag(reader);
    if (reader->progress.depth > 0)
        reader->progress.depth--;
}

static bool is_in_detail(Place place)
{
    return place == PLACE_FAULT_DETAIL || place == PLACE_FAULT_ELEMENT || place == PLACE_IN_DETAIL;
}

static void on_text(void *data, const xmlChar *text, int length)
{
    EnvelopeReader *reader = data;
    Progress *progress = &reader->progress;
    progress->read_since_event = 0;
    progress->text_size += (size_t)length;
    if (progress->text_size > (size_t)ENVELOPE_MAX_TEXT_MEGABYTES * 1024 * 1024)
        progress->too_complex = true;
    else if (reader->places[progress->depth] == PLACE_TEXT)
        g_string_append_len(reader->text, (const char *)text, length);
    else if (reader->places[progress->depth] == PLACE_ASIDE)
        g_string_append_len(reader->aside, (const char *)text, length);
    else if (reader->places[progress->depth] == PLACE_FAULT_CODE)
        g_string_append_len(reader->fault_code, (const char *)text, length);
    else if (is_in_detail(reader->places[progress->depth]))
        g_string_append_len(reader->fault_detail, (const char *)text, length);
    else if (!progress->has_text && !progress->has_hl7)
        g_string_append_len(reader->hl7, (const char *)text, length);
}

static void on_instruction(void *data, const xmlChar *target G_GNUC_UNUSED,
                           const xmlChar *text G_GNUC_UNUSED)
{
    admit_nodes(data, 1);
}

static void on_doctype(void *data, const xmlChar *name, const xmlChar *public_id G_GNUC_UNUSED,
                       const xmlChar *system_id G_GNUC_UNUSED)
{
    EnvelopeReader *reader = data;
    /* A web page has one too, and is better reported as what it is. */
    reader->progress.has_dtd = xmlStrcasecmp(name, (const xmlChar *)"html") != 0;
    xmlStopParser(reader->parser);
}

/* libxml2 parses on after a fatal error, but without the callbacks that enforce our limits. */
static bool is_hopeless(const EnvelopeReader *reader)
{
    return !reader->parser->wellFormed || reader->progress.too_complex;
}

/* From 2.13 on, libxml2 does not say where it is, but then a huge tag costs only linear time. */
static bool may_be_in_cdata(G_GNUC_UNUSED const xmlParserCtxt *parser)
{
#if LIBXML_VERSION >= 21300
    return true;
#else
    return parser->instate == XML_PARSER_CDATA_SECTION;
#endif
}

/* Feeding the parser bit by bit lets us cut off a huge tag, over whose attributes it would take
 * quadratic time before telling us of them. */
static int on_read(void *data, char *buffer, int room)
{
    EnvelopeReader *reader = data;
    Progress *progress = &reader->progress;
    if (progress->read_since_event > (size_t)ENVELOPE_MAX_TAG_KILOBYTES * 1024 &&
        !may_be_in_cdata(reader->parser) && !is_hopeless(reader))
        progress->too_complex = true;
    if (is_hopeless(reader))
        return 0;

    size_t length = MIN(progress->unread.length, (size_t)room);
    memcpy(buffer, progress->unread.data, length);
    progress->unread = (Span){progress->unread.data + length, progress->unread.length - length};
    progress->read_since_event += length;
    return (int)length;
}

static void ignore_error(void *data G_GNUC_UNUSED, const char *format G_GNUC_UNUSED, ...)
{
}

static xmlParserCtxt *parser_new(EnvelopeReader *reader)
{
    xmlParserCtxt *parser = xmlNewParserCtxt();
    if (!parser)
        g_error("out of memory");
    *parser->sax = (xmlSAXHandler){
        .initialized = XML_SAX2_MAGIC,
        .startElementNs = on_start,
        .endElementNs = on_end,
        .characters = on_text,
        .ignorableWhitespace = on_text,
        .cdataBlock = on_text,
        .processingInstruction = on_instruction,
        .internalSubset = on_doctype,
    };
    parser->userData = reader;
    return parser;
}

/* NULL for UTF-8 and UTF-16, which XML tells apart by itself. */
static char *charset_of(const char *content_type)
{
    g_autofree char *name = header_parameter(content_type, "charset");
    return !name || g_ascii_strncasecmp(name, "utf", 3) == 0 ? NULL : g_steal_pointer(&name);
}

static void parse(EnvelopeReader *reader, const char *content_type)
{
    /* HUGE lifts the 10 MB limit on CDATA; the limits of our own stand in for the others. */
    int options = XML_PARSE_NONET | XML_PARSE_HUGE | XML_PARSE_NOERROR | XML_PARSE_NOWARNING;
    g_autofree char *charset = charset_of(content_type);
    if (charset)
        options |= XML_PARSE_IGNORE_ENC;
    /* A reused parser keeps the options of its last document. */
    reader->parser->options = 0;

    /* Errors in decoding bypass the parser, and would quote the document on standard error. */
    xmlGenericErrorFunc handler = xmlGenericError;
    void *handler_data = xmlGenericErrorContext;
    xmlSetGenericErrorFunc(NULL, ignore_error);
    xmlFreeDoc(xmlCtxtReadIO(reader->parser, on_read, NULL, reader, NULL, charset, options));
    xmlSetGenericErrorFunc(handler_data, handler);
}

static bool ends_with_tag(Span xml, const char *ending)
{
    const char *tag = memrchr(xml.data, '<', xml.length);
    Span last = {tag, tag ? (size_t)(xml.data + xml.length - tag) : 0};
    return span_starts_with(last, "</") && memmem(last.data, last.length, ending, strlen(ending));
}

static EnvelopeKind classify(const EnvelopeReader *reader, Span xml)
{
    const Progress *progress = &reader->progress;
    if (progress->has_dtd)
        return ENVELOPE_HAS_DTD;
    bool whole = !is_hopeless(reader) && progress->depth == 0;
    if (!progress->is_envelope)
        return whole && progress->has_hl7 ? ENVELOPE_TEXT : ENVELOPE_ABSENT;
    if (progress->too_complex)
        return ENVELOPE_TOO_COMPLEX;
    if (!whole)
        return progress->depth == 0 || ends_with_tag(xml, progress->wanted ? "Envelope>" : ">")
                   ? ENVELOPE_MALFORMED
                   : ENVELOPE_CUT_SHORT;
    if (progress->has_fault)
        return ENVELOPE_FAULT;
    return progress->has_text || progress->has_hl7 ? ENVELOPE_TEXT : ENVELOPE_WITHOUT_TEXT;
}

EnvelopeReader *envelope_reader_new(void)
{
    EnvelopeReader *reader = g_new0(EnvelopeReader, 1);
    reader->text = g_string_new(NULL);
    reader->hl7 = g_string_new(NULL);
    reader->fault_name = g_string_new(NULL);
    reader->fault_code = g_string_new(NULL);
    reader->fault_detail = g_string_new(NULL);
    reader->aside = g_string_new(NULL);
    return reader;
}

void envelope_reader_free(EnvelopeReader *reader)
{
    xmlFreeParserCtxt(reader->parser);
    string_free(reader->text);
    string_free(reader->hl7);
    string_free(reader->fault_name);
    string_free(reader->fault_code);
    string_free(reader->fault_detail);
    string_free(reader->aside);
    g_free(reader);
}

Envelope envelope_read(EnvelopeReader *reader, Span xml, const char *content_type,
                       const char *wanted)
{
    envelope_forget(reader);
    /* Server-side templates put blank lines before the declaration, where XML allows none. */
    while (xml.length > 0 && g_ascii_isspace(*xml.data))
        xml = (Span){xml.data + 1, xml.length - 1};
    if (xml.length == 0)
        return (Envelope){ENVELOPE_ABSENT, span_of(NULL), span_of(NULL), span_of(NULL),
                          false,           span_of(NULL), span_of(NULL)};
    if (!reader->parser)
        reader->parser = parser_new(reader);
    reader->progress = (Progress){.wanted = wanted, .unread = xml};
    parse(reader, content_type);

    Span aside = span_trim(span_of_string(reader->aside));
    Envelope envelope = {classify(reader, xml),
                         span_of_string(reader->text),
                         span_of_string(reader->fault_name),
                         aside,
                         span_is(aside, "false") || span_is(aside, "0"),
                         span_of_string(reader->fault_code),
                         span_of_string(reader->fault_detail)};
    if (envelope.kind == ENVELOPE_TEXT && !reader->progress.has_text)
        envelope.text = span_of_string(reader->hl7);
    if (xml.length > BUFFER_KEPT_SIZE ||
        xmlDictGetUsage(reader->parser->dict) > MAX_DICTIONARY_SIZE)
        g_clear_pointer(&reader->parser, xmlFreeParserCtxt);
    return envelope;
}

void envelope_forget(EnvelopeReader *reader)
{
    buffer_recycle(&reader->text);
    buffer_recycle(&reader->hl7);
    buffer_recycle(&reader->fault_name);
    buffer_recycle(&reader->fault_code);
    buffer_recycle(&reader->fault_detail);
    buffer_recycle(&reader->aside);
}
