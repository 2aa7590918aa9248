#include "source/cdc_service.h"

#include "transport/envelope.h"
#include "util/xml.h"

#include <libxml/parser.h>
#include <openssl/sha.h>

#define SOAP_NAMESPACE "http://www.w3.org/2003/05/soap-envelope"
#define CDC_NAMESPACE "urn:cdc:iisb:2011"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/* `content` is XML. */
G_GNUC_PRINTF(3, 4)
static void send_envelope(HttpsExchange *exchange, int status, const char *content, ...)
{
    g_autoptr(GString) xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
                                          "<s:Envelope xmlns:s=\"" SOAP_NAMESPACE "\"><s:Body>");
    va_list arguments;
    va_start(arguments, content);
    g_string_append_vprintf(xml, content, arguments);
    va_end(arguments);
    g_string_append(xml, "</s:Body></s:Envelope>");
    https_reply(exchange, status, "application/soap+xml; charset=utf-8", span_of_string(xml));
}

/* `name` is one of the schema's fault elements, and `reason` is our own words, with no markup.
 * SOAP 1.2 ties the status to who is at fault. */
static void send_fault(HttpsExchange *exchange, int status, const char *name, const char *reason)
{
    send_envelope(exchange, status,
                  "<s:Fault><s:Code><s:Value>s:%s</s:Value></s:Code>"
                  "<s:Reason><s:Text xml:lang=\"en\">%s</s:Text></s:Reason><s:Detail>"
                  "<%s xmlns=\"" CDC_NAMESPACE "\"><Reason>%s</Reason></%s></s:Detail></s:Fault>",
                  status == HTTP_BADREQUEST ? "Sender" : "Receiver", reason, name, reason, name);
}

static void send_result(HttpsExchange *exchange, const char *element, Span result)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (xml_append_text(text, result, NULL))
        send_envelope(exchange, HTTP_OK, "<%s xmlns=\"" CDC_NAMESPACE "\"><return>%s</return></%s>",
                      element, text->str, element);
    else
        send_fault(exchange, HTTP_INTERNAL, "fault", "The reply holds a byte that XML forbids.");
}

void cdc_service_answer(HttpsExchange *exchange, Span reply)
{
    send_result(exchange, "submitSingleMessageResponse", reply);
}

/* A tree is built only for what has passed the envelope reader's limits. */
static xmlDoc *parse(Span xml)
{
    g_autoptr(EnvelopeReader) reader = envelope_reader_new();
    EnvelopeKind kind = envelope_read(reader, xml, "", "").kind;
    if ((kind != ENVELOPE_TEXT && kind != ENVELOPE_WITHOUT_TEXT) || xml.length > INT_MAX)
        return NULL;
    return xmlReadMemory(xml.data, (int)xml.length, NULL, NULL,
                         XML_PARSE_NONET | XML_PARSE_HUGE | XML_PARSE_NOERROR |
                             XML_PARSE_NOWARNING);
}

/* `parent` may be NULL. */
static xmlNode *child(xmlNode *parent, const char *namespace, const char *name)
{
    for (xmlNode *node = xmlFirstElementChild(parent); node; node = xmlNextElementSibling(node)) {
        if (node->ns && g_str_equal(node->ns->href, namespace) && g_str_equal(node->name, name))
            return node;
    }
    return NULL;
}

/* Empty if it is not there. */
static char *parameter(xmlNode *operation, const char *name)
{
    xmlChar *content = xmlNodeGetContent(child(operation, CDC_NAMESPACE, name));
    char *text = g_strdup(content ? (const char *)content : "");
    xmlFree(content);
    return text;
}

/* The time this takes says nothing of how close a guess was. */
static bool secrets_equal(const char *a, const char *b)
{
    unsigned char digests[2][SHA256_DIGEST_LENGTH];
    return SHA256((const unsigned char *)a, strlen(a), digests[0]) &&
           SHA256((const unsigned char *)b, strlen(b), digests[1]) &&
           CRYPTO_memcmp(digests[0], digests[1], SHA256_DIGEST_LENGTH) == 0;
}

static const CdcAccount *find_account(const CdcService *service, xmlNode *operation)
{
    g_autofree char *user_id = parameter(operation, "username");
    g_autofree char *password = parameter(operation, "password");
    for (size_t i = 0; i < service->account_count; i++) {
        const CdcAccount *account = &service->accounts[i];
        if (secrets_equal(password, account->password) && g_str_equal(user_id, account->user_id))
            return account;
    }
    return NULL;
}

static void submit(const CdcService *service, HttpsExchange *exchange, xmlNode *operation)
{
    const CdcAccount *account = find_account(service, operation);
    if (!account) {
        send_fault(exchange, HTTP_BADREQUEST, "SecurityFault",
                   "The user name or the password is wrong.");
        return;
    }
    g_autofree char *message = parameter(operation, "hl7Message");
    if (strlen(message) > account->max_message_size) {
        g_autofree char *reason =
            g_strdup_printf("A message may have at most %zu bytes.", account->max_message_size);
        send_fault(exchange, HTTP_BADREQUEST, "MessageTooLargeFault", reason);
        return;
    }
    /* XML turns each CR into LF unless the sender escaped it. */
    if (!strchr(message, '\r'))
        g_strdelimit(message, "\n", '\r');
    account->submit(exchange, span_of(message), account->owner);
}

void cdc_service_handle(HttpsExchange *exchange, Span request, void *service)
{
    g_autoptr(xmlDoc) document = parse(request);
    xmlNode *envelope = child((xmlNode *)document, SOAP_NAMESPACE, "Envelope");
    xmlNode *body = child(envelope, SOAP_NAMESPACE, "Body");
    xmlNode *submission = child(body, CDC_NAMESPACE, "submitSingleMessage");
    xmlNode *test = child(body, CDC_NAMESPACE, "connectivityTest");

    if (submission) {
        submit(service, exchange, submission);
    } else if (test) {
        g_autofree char *echo = parameter(test, "echoBack");
        send_result(exchange, "connectivityTestResponse", span_of(echo));
    } else if (body) {
        send_fault(exchange, HTTP_BADREQUEST, "UnsupportedOperationFault",
                   "The operations are submitSingleMessage and connectivityTest, in " CDC_NAMESPACE
                   ".");
    } else {
        send_fault(exchange, HTTP_BADREQUEST, "fault",
                   "The request must be a well-formed SOAP 1.2 envelope with no DTD, and at "
                   "most " ENVELOPE_LIMITS_IN_WORDS ".");
    }
}
