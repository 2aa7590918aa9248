#include "transport/soap_document.h"

#include "format/hl7_format.h"
#include "format/xml_format.h"
#include "transport/courier.h"
#include "transport/soap_request.h"
#include "util/xml.h"

#define ADDRESSING "xmlns:wsa=\"http://www.w3.org/2005/08/addressing\""

/* An HL7 message is not delivered until its acknowledgement has been read. */
static bool carries(const Format *format)
{
    return format->to_xml && format != &hl7_format;
}

static bool check(const Destination *destination, const char **key, GError **error)
{
    if (!http_check(destination, key, error) || !http_check_basic(destination, key, error))
        return false;
    *key = "SOAP Action";
    for (const char *at = destination->soap.action; *at; at++)
        if (!g_ascii_isprint(*at) || *at == '"' || *at == '\\')
            return fail(error, "the SOAP Action must be plain ASCII, with no quotes or "
                               "backslashes; copy it from soapAction in the service's WSDL");
    return true;
}

static SoapVersion version_of(const Destination *destination)
{
    return destination->soap.is_version_11 ? SOAP_11 : SOAP_12;
}

static void write_header(GString *out, const char *action, const char *id)
{
    g_string_append(out, "<soap:Header " ADDRESSING ">");
    if (*action) {
        g_string_append(out, "<wsa:Action>");
        xml_append_rest(out, span_of(action), 0, XML_CR_AS_REFERENCE);
        g_string_append(out, "</wsa:Action>");
    }
    g_string_append_printf(out, "<wsa:MessageID>urn:uuid:%s</wsa:MessageID></soap:Header>", id);
}

/* From the tree, since a body can hold no declaration and no charset of its own. */
static bool write_root(GString *out, const Message *message, GError **error)
{
    xmlDoc *tree = message->tree ? message->tree : message->format->to_xml(message, error);
    if (!tree)
        return false;
    bool written = xml_append_element(out, xmlDocGetRootElement(tree));
    if (tree != message->tree)
        xmlFreeDoc(tree);
    return written || fail(error, "the document cannot be written as XML");
}

static bool pack(Courier *courier, const Parcel *parcel, HttpBody *body, GError **error)
{
    const Destination *destination = courier->options.destination;
    GString *out = courier->payload.before;
    g_string_append(out, soap_request_start(version_of(destination)));
    write_header(out, destination->soap.action, body->id);
    g_string_append(out, "<soap:Body>");
    if (!write_root(out, parcel->message, error))
        return false;
    g_string_append(out, "</soap:Body></soap:Envelope>");
    body->whole = out->str;
    body->length = out->len;
    return true;
}

static Session *open_session(const SessionOptions *options)
{
    const Destination *destination = options->destination;
    /* SOAP 1.1 wants its header even when that is empty. */
    bool names_action = *destination->soap.action || destination->soap.is_version_11;
    SoapCall call = {.action = names_action ? destination->soap.action : NULL};
    g_auto(GStrv) usual = soap_request_headers(version_of(destination), &call);
    g_autofree char *login = *destination->user_id ? http_basic_header(destination) : NULL;

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **header = usual; *header; header++)
        g_strv_builder_add(builder, *header);
    if (login)
        g_strv_builder_add(builder, login);
    g_auto(GStrv) headers = g_strv_builder_end(builder);
    return courier_open(options, (Manner){.pack = pack}, (const char *const *)headers);
}

const Transport soap_document_transport = {
    .name = "SOAP Document",
    .batch_size = 1,
    .carries = carries,
    .keys = OWN_KEYS("SOAP Action", "SOAP Version"),
    .check = check,
    .open = open_session,
    .deliver = courier_deliver,
    .close = courier_close,
    .contact = courier_contact,
};
