/* Source: SOAP. The CDC's services for HL7; for XML, whatever document the Body holds. */
#include "format/hl7_format.h"
#include "format/xml_format.h"
#include "format/xml_parse.h"
#include "source/cdc_wsdl.h"
#include "source/counter.h"
#include "util/xml.h"

#define OWN_NAMESPACE "urn:smm:soap"
#define HOST_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._:[]"

typedef struct {
    SoapReplyTo to;
    const CdcEdition *edition; /* NULL for a document */
} Context;

typedef struct {
    Span body;
    const char *content_type;
    bool takes_documents;

    bool is_to_store; /* if not, `answer` is ready */
    SoapRequest request;
    CdcCall call;
    HttpAnswer answer;
} BodyReading;

static void answer_trouble(const void *data, Trouble trouble, HttpAnswer *answer)
{
    const Context *context = data;
    cdc_answer_trouble(&context->to, context->edition, trouble, answer);
}

/* XML goes in as it is, less any envelope of its own, and anything else as text. */
static GString *content_of(Span reply)
{
    GString *out = g_string_new(NULL);
    if (reply.length == 0)
        return out;
    g_autoptr(xmlDoc) tree = xml_parse(reply, NULL, NULL);
    xmlNode *element = soap_unwrap(xmlDocGetRootElement(tree));
    if (element)
        soap_append_element(out, element);
    if (tree)
        return out;
    if (xml_append_text(g_string_append(out, "<Reply xmlns=\"" OWN_NAMESPACE "\">"), reply, NULL))
        return g_string_append(out, "</Reply>");
    g_autofree char *encoded = g_base64_encode((const uint8_t *)reply.data, reply.length);
    g_string_printf(out, "<Reply xmlns=\"" OWN_NAMESPACE "\" encoding=\"base64\">%s</Reply>",
                    encoded);
    return out;
}

static void answer_success(const void *data, Span reply, HttpAnswer *answer)
{
    const Context *context = data;
    if (context->edition) {
        cdc_answer(&context->to, context->edition, reply, answer);
        return;
    }
    g_autoptr(GString) content = content_of(reply);
    soap_answer(&context->to, OWN_NAMESPACE ":Response", span_of_string(content), answer);
}

static void answer_rejection(const void *data, const Outcome *outcome, HttpAnswer *answer)
{
    const Context *context = data;
    g_autoptr(GString) detail = content_of(span_of_string(outcome->response));
    soap_answer_fault(&context->to, (Trouble){.status = STATUS_REJECTED, .cause = outcome->reason},
                      span_of_string(detail), answer);
}

static void receive(const Visit *visit, const SoapRequest *request, const CdcCall *call)
{
    Context context = {request->reply_to, call->edition};
    Manners manners = {answer_trouble, answer_success, answer_rejection, &context, sizeof context};
    Tenant *tenant = counter_choose(visit, call->login, &manners);
    if (!tenant)
        return;
    /* A submission is never stored as a document, since it holds a password. */
    bool wants_hl7 = door_options(tenant_owner(tenant))->format == &hl7_format;
    if (wants_hl7 != (call->edition != NULL)) {
        context.edition = call->edition ? call->edition : &cdc_2011;
        const char *cause = wants_hl7 ? CDC_OPERATIONS : "This service takes XML, not HL7.";
        counter_refuse(visit, tenant, (Trouble){.status = HTTP_NOTFOUND, .cause = cause}, &manners);
        return;
    }
    Consignment consignment = {.token = span_of(context.to.message_id),
                               .content = span_of_string(call->text)};
    counter_receive(visit, tenant, consignment, &manners);
}

static void read_request(void *data)
{
    BodyReading *reading = data;
    CdcCall *call = &reading->call;
    reading->is_to_store = cdc_read(reading->body, reading->content_type, reading->takes_documents,
                                    &reading->request, call, &reading->answer);
    if (reading->is_to_store && call->edition) {
        http_mark_utf8(call->text);
    } else if (reading->is_to_store) {
        call->text = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        soap_append_element(call->text, reading->request.content);
        g_string_append_c(call->text, '\n');
    }
    reading->request.content = NULL;
    g_clear_pointer(&reading->request.tree, xmlFreeDoc);
}

static void serve_request(const Visit *visit, void *data)
{
    BodyReading *reading = data;
    if (reading->is_to_store)
        receive(visit, &reading->request, &reading->call);
    else
        counter_answer(visit, &reading->answer,
                       "its request is not SOAP that smm takes; the fault says why");
}

static void reading_free(void *data)
{
    BodyReading *reading = data;
    soap_request_clear(&reading->request);
    cdc_call_clear(&reading->call);
    http_answer_clear(&reading->answer);
    g_free(reading);
}

static Trouble describe(const Visit *visit, HttpAnswer *answer)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(visit->exchange);
    const char *query = evhttp_uri_get_query(uri);
    const char *host = https_header(visit->exchange, "Host");
    bool is_newer = query && g_ascii_strcasecmp(query, "wsdl=2014") == 0;
    bool is_older = query && (g_ascii_strcasecmp(query, "wsdl") == 0 ||
                              g_ascii_strcasecmp(query, "wsdl=2011") == 0);
    if (!counter_takes(visit->counter, &hl7_format))
        return (Trouble){.status = HTTP_NOTFOUND,
                         .cause = "POST any XML document in a SOAP envelope; there is no WSDL."};
    if (!is_older && !is_newer) {
        https_add_header(visit->exchange, "Allow", "POST");
        return (Trouble){.status = HTTP_BADMETHOD,
                         .cause = "POST a SOAP envelope; ?wsdl and ?wsdl=2014 describe it."};
    }
    if (!host || !*host || host[strspn(host, HOST_CHARACTERS)])
        return (Trouble){.status = HTTP_BADREQUEST, .cause = "The Host header is not valid."};

    g_autofree char *path = g_uri_escape_string(evhttp_uri_get_path(uri), "/%", false);
    g_autofree char *address = g_strconcat(visit->tls ? "https://" : "http://", host, path, NULL);
    cdc_wsdl_append(http_answer_begin(answer, HTTP_OK, "text/xml; charset=utf-8"),
                    is_newer ? &cdc_2014 : &cdc_2011, address);
    return (Trouble){0};
}

static void serve(const Visit *visit)
{
    if (evhttp_request_get_command(visit->exchange) == EVHTTP_REQ_GET) {
        g_auto(HttpAnswer) answer = {0};
        Trouble trouble = describe(visit, &answer);
        if (trouble.status)
            http_answer_trouble(&answer, trouble);
        counter_answer(visit, &answer, NULL);
        return;
    }
    BodyReading *reading = g_new(BodyReading, 1);
    *reading = (BodyReading){.body = visit->body,
                             .content_type = https_header(visit->exchange, "Content-Type"),
                             .takes_documents = counter_takes(visit->counter, &xml_format)};
    counter_study(visit, (Study){read_request, serve_request, reading_free, reading});
}

static void *open_port(Port *port, struct evconnlistener *socket, GError **error)
{
    return counter_open(port, socket, serve, true, error);
}

static const Protocol protocol = {"SOAP", open_port, counter_close};

static bool check(const SourceOptions *options, const char **key, GError **error)
{
    *key = "Format";
    if (options->format != &hl7_format && options->format != &xml_format)
        return fail(error, "Source: SOAP takes HL7 or XML; for %s, use Source: HTTP",
                    options->format->name);
    return access_check(&options->access, protocol.name, true, key, error);
}

static void *join(Door *door, GError **error)
{
    return counter_join(&protocol, door, error);
}

const Source soap_source = {
    .name = "SOAP",
    .check = check,
    .open = join,
    .resume = counter_resume,
    .close = counter_leave,
};
