#include "source/soap_server.h"

#include "format/charset.h"
#include "format/xml_format.h"
#include "format/xml_parse.h"
#include "util/header.h"
#include "util/xml.h"

#define SOAP_11 "http://schemas.xmlsoap.org/soap/envelope/"
#define SOAP_12 "http://www.w3.org/2003/05/soap-envelope"
#define WSA "http://www.w3.org/2005/08/addressing"
#define WSSE "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"

static const char *namespace_of(const SoapReplyTo *to)
{
    return to->is_soap_11 ? SOAP_11 : SOAP_12;
}

static bool is_in(const xmlNode *element, const char *namespace)
{
    return element && element->ns && g_strcmp0((const char *)element->ns->href, namespace) == 0;
}

bool soap_element_is(const xmlNode *element, const char *namespace, const char *name)
{
    return is_in(element, namespace) && g_str_equal(element->name, name);
}

/* `parent` may be NULL. */
static xmlNode *child(xmlNode *parent, const char *namespace, const char *name)
{
    xmlNode *node = xmlFirstElementChild(parent);
    while (node && !soap_element_is(node, namespace, name))
        node = xmlNextElementSibling(node);
    return node;
}

static char *take(xmlChar *text)
{
    char *copy = g_strdup((const char *)text);
    xmlFree(text);
    return copy;
}

char *soap_child_text(xmlNode *parent, const char *namespace, const char *name)
{
    return take(xmlNodeGetContent(child(parent, namespace, name)));
}

/* Whether the name of an element or attribute is in the namespace, or its text has the prefix. */
static bool mentions(const xmlNode *node, const xmlNs *declared)
{
    const char *prefix = (const char *)declared->prefix;
    for (const xmlNode *part = node->children; part && prefix; part = part->next) {
        const char *text = part->type == XML_TEXT_NODE ? (const char *)part->content : "";
        for (const char *at = text; (at = strstr(at, prefix)); at++)
            if (at[strlen(prefix)] == ':' && (at == text || !g_ascii_isalnum(at[-1])))
                return true;
    }
    return node->ns == declared;
}

/* Any element that follows `first` in its envelope counts too. */
static bool is_used(const xmlNs *declared, xmlNode *first)
{
    for (xmlNode *element = first; element; element = xml_next_element(element)) {
        if (mentions(element, declared))
            return true;
        for (const xmlAttr *each = element->properties; each; each = each->next)
            if (mentions((const xmlNode *)each, declared))
                return true;
    }
    return false;
}

void soap_append_element(GString *out, xmlNode *element)
{
    const xmlNs *of_envelope = xmlDocGetRootElement(element->doc)->ns;
    /* This refuses a prefix that the element has, so the nearest declaration wins. */
    for (xmlNode *outer = element->parent; outer->type == XML_ELEMENT_NODE; outer = outer->parent)
        for (const xmlNs *declared = outer->nsDef; declared; declared = declared->next)
            if (declared != of_envelope || is_used(declared, element))
                xmlNewNs(element, declared->href, declared->prefix);
    xml_append_element(out, element);
}

static bool is_envelope(const xmlNode *root)
{
    return soap_element_is(root, SOAP_11, "Envelope") || soap_element_is(root, SOAP_12, "Envelope");
}

xmlNode *soap_unwrap(xmlNode *root)
{
    return is_envelope(root) ? xmlFirstElementChild(child(root, (char *)root->ns->href, "Body"))
                             : root;
}

/* Our own words may quote a destination's, which may hold anything. */
static void append_words(GString *out, const char *words)
{
    Span text = span_of(words);
    for (size_t at = 0; (at = xml_append_rest(out, text, at, XML_CR_AS_REFERENCE)) < text.length;
         at++)
        g_string_append_c(out, '?');
}

static GString *begin_envelope(const SoapReplyTo *to, int status, const char *action,
                               HttpAnswer *answer)
{
    GString *out = http_answer_begin(answer, status,
                                     to->is_soap_11 ? "text/xml; charset=utf-8"
                                                    : "application/soap+xml; charset=utf-8");
    g_string_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?><s:Envelope xmlns:s=\"%s\">",
                    namespace_of(to));
    if (to->is_addressed) {
        g_string_append_printf(out, "<s:Header xmlns:a=\"" WSA "\"><a:Action>%s</a:Action>",
                               action);
        if (*to->message_id) {
            append_words(g_string_append(out, "<a:RelatesTo>"), to->message_id);
            g_string_append(out, "</a:RelatesTo>");
        }
        g_string_append(out, "</s:Header>");
    }
    return g_string_append(out, "<s:Body>");
}

#define END_OF_ENVELOPE "</s:Body></s:Envelope>"

void soap_answer(const SoapReplyTo *to, const char *action, Span content, HttpAnswer *answer)
{
    GString *out = begin_envelope(to, HTTP_OK, action, answer);
    string_append_span(out, content);
    g_string_append(out, END_OF_ENVELOPE);
}

static void write_fault(const SoapReplyTo *to, int status, const char *code, const char *reason,
                        Span detail, HttpAnswer *answer)
{
    GString *out = begin_envelope(to, status, WSA "/soap/fault", answer);
    if (to->is_soap_11)
        g_string_append_printf(out, "<s:Fault><faultcode>s:%s</faultcode><faultstring>", code);
    else
        g_string_append_printf(out,
                               "<s:Fault><s:Code><s:Value>s:%s</s:Value></s:Code>"
                               "<s:Reason><s:Text xml:lang=\"en\">",
                               code);
    append_words(out, reason);
    g_string_append(out, to->is_soap_11 ? "</faultstring>" : "</s:Text></s:Reason>");
    const char *tag = to->is_soap_11 ? "detail" : "s:Detail";
    if (detail.length > 0)
        g_string_append_printf(out, "<%s>%.*s</%s>", tag, SPAN_ARGUMENTS(detail), tag);
    g_string_append(out, "</s:Fault>" END_OF_ENVELOPE);
}

void soap_answer_fault(const SoapReplyTo *to, Trouble trouble, Span detail, HttpAnswer *answer)
{
    static const char *const codes[2][2] = {{"Receiver", "Sender"}, {"Server", "Client"}};
    bool by_sender = trouble.status < HTTP_INTERNAL;
    /* SOAP fixes the status of a fault. Those that make a client log in or wait are kept. */
    int status = trouble.status;
    if (by_sender && status != STATUS_UNAUTHORIZED)
        status = to->is_soap_11 ? HTTP_INTERNAL : HTTP_BADREQUEST;
    write_fault(to, status, codes[to->is_soap_11][by_sender], trouble.cause, detail, answer);
}

/* At least as many as there are elements and attributes. */
static size_t count_markup(Span xml)
{
    size_t count = 0;
    char last = '\0'; /* blanks aside */
    for (const char *at = xml.data; at < xml.data + xml.length; at++) {
        count += (last == '<' && *at != '/') || (last == '=' && (*at == '"' || *at == '\''));
        if ((unsigned char)*at > ' ')
            last = *at;
    }
    return count;
}

/* In UTF-8, so that the parser sees the same markup as was counted. */
static GString *decode(Span body, const char *content_type, GError **error)
{
    g_autofree char *charset = header_parameter(content_type, "charset");
    if (http_has_mark(body))
        return http_decode(body, *body.data == '\xEF' ? "UTF-8" : "UTF-16", error);
    if (!charset) {
        Span declared = xml_declared_encoding(body);
        charset = declared.length > 0 ? span_dup(declared) : g_strdup("UTF-8");
    }
    return http_decode(body, charset, error);
}

/* The declaration would name the encoding that the text has no longer. */
static Span skip_declaration(Span xml)
{
    xml = span_trim(without_utf8_mark(xml));
    while (span_starts_with(xml, "<?xml") && g_ascii_isspace(xml.data[strlen("<?xml")])) {
        const char *end = memmem(xml.data, xml.length, "?>", 2);
        if (!end)
            break;
        xml = (Span){end + 2, xml.length - (size_t)(end + 2 - xml.data)};
    }
    return xml;
}

static xmlDoc *parse(Span body, const char *content_type, size_t most_markup, GError **error)
{
    g_autoptr(GString) text = decode(body, content_type, error);
    if (!text)
        return NULL;
    Span xml = skip_declaration(span_of_string(text));
    if (memchr(xml.data, '\0', xml.length)) {
        fail(error, "The request holds a NUL; if it is UTF-16, it needs a byte order mark.");
        return NULL;
    }
    if (count_markup(xml) > most_markup) {
        fail(error, "The request has more than %zu elements and attributes.", most_markup);
        return NULL;
    }
    xmlDoc *tree = xml_parse(xml, NULL, error);
    if (!tree)
        g_prefix_error(error, "The request is not well-formed XML: ");
    return tree;
}

static bool read_addressing(xmlNode *header, SoapReplyTo *to, GError **error)
{
    g_autofree char *id = soap_child_text(header, WSA, "MessageID");
    if (id && strlen(g_strstrip(id)) >= sizeof to->message_id)
        return fail(error, "The MessageID has more than %zu bytes.", sizeof to->message_id - 1);
    g_strlcpy(to->message_id, id ? id : "", sizeof to->message_id);
    to->is_addressed = id || child(header, WSA, "Action");
    return true;
}

static bool read_token(xmlNode *header, SoapRequest *request, GError **error)
{
    xmlNode *token = child(child(header, WSSE, "Security"), WSSE, "UsernameToken");
    g_autofree char *type = take(xmlGetProp(child(token, WSSE, "Password"), BAD_CAST "Type"));
    request->user_id = soap_child_text(token, WSSE, "Username");
    request->password = soap_child_text(token, WSSE, "Password");
    return !type || !g_str_has_suffix(type, "PasswordDigest") ||
           fail(error, "smm takes a UsernameToken with PasswordText, not PasswordDigest.");
}

static bool read_envelope(xmlNode *root, SoapRequest *request, GError **error)
{
    if (!is_envelope(root))
        return fail(error, "The request is not a SOAP 1.1 or 1.2 envelope.");
    request->reply_to.is_soap_11 = is_in(root, SOAP_11);
    xmlNode *header = child(root, namespace_of(&request->reply_to), "Header");
    if (!read_addressing(header, &request->reply_to, error) || !read_token(header, request, error))
        return false;
    request->content = soap_unwrap(root);
    return (request->content && !xmlNextElementSibling(request->content)) ||
           fail(error, "The Body must hold exactly one element.");
}

/* A block for this server that it must understand, and does not. */
static const xmlNode *find_strange_header(xmlNode *root, const SoapReplyTo *to)
{
    const xmlChar *soap = BAD_CAST namespace_of(to);
    for (xmlNode *block = xmlFirstElementChild(child(root, namespace_of(to), "Header")); block;
         block = xmlNextElementSibling(block)) {
        g_autofree char *must = take(xmlGetNsProp(block, BAD_CAST "mustUnderstand", soap));
        g_autofree char *role =
            take(xmlGetNsProp(block, BAD_CAST(to->is_soap_11 ? "actor" : "role"), soap));
        bool is_ours =
            !role || g_str_has_suffix(role, "/next") || g_str_has_suffix(role, "/ultimateReceiver");
        if (must && (g_str_equal(must, "1") || g_str_equal(must, "true")) && is_ours &&
            !is_in(block, WSA) && !is_in(block, WSSE))
            return block;
    }
    return NULL;
}

bool soap_read(Span body, const char *content_type, size_t most_markup, SoapRequest *request,
               HttpAnswer *answer)
{
    SoapReplyTo *to = &request->reply_to;
    to->is_soap_11 = http_type_is(content_type, "text/xml");
    g_autoptr(GError) error = NULL;
    request->tree = parse(body, content_type, most_markup, &error);
    xmlNode *root = xmlDocGetRootElement(request->tree);
    if (!request->tree || !read_envelope(root, request, &error)) {
        soap_answer_fault(to, (Trouble){.status = HTTP_BADREQUEST, .cause = error->message},
                          span_of(NULL), answer);
        return false;
    }
    const xmlNode *strange = find_strange_header(root, to);
    if (strange) {
        g_autofree char *reason =
            g_strdup_printf("smm does not understand the header %.80s.", strange->name);
        write_fault(to, HTTP_INTERNAL, "MustUnderstand", reason, span_of(NULL), answer);
    }
    return !strange;
}

void soap_request_clear(SoapRequest *request)
{
    g_clear_pointer(&request->tree, xmlFreeDoc);
    g_clear_pointer(&request->user_id, g_free);
    g_clear_pointer(&request->password, g_free);
}
