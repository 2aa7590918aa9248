#include "transport/soap.h"

#include "format/charset.h"
#include "transport/buffer.h"
#include "transport/soap_reply.h"
#include "util/xml.h"

#define MESSAGE_MARK "{M}"

typedef struct {
    Session session;
    const Destination *destination;
    Http *http;
    EnvelopeReader *reader;
    GString *before_message;
    GString *after_message;
    GString *request;
    GString *converted;
} SoapSession;

/* Appends `pattern` with the credentials in place of their marks. Returns NULL, or the key of one
 * that XML cannot hold. */
static const char *fill_in(GString *out, Span pattern, const Destination *destination)
{
    const struct {
        const char *mark;
        const char *key;
        const char *value;
    } credentials[] = {
        {"{U}", "User Id", destination->user_id},
        {"{P}", "Password", destination->password},
        {"{F}", "Facility Id", destination->facility_id},
    };
    for (size_t at = 0; at < pattern.length;) {
        Span rest = {pattern.data + at, pattern.length - at};
        size_t i = 0;
        while (i < G_N_ELEMENTS(credentials) && !span_starts_with(rest, credentials[i].mark))
            i++;
        if (i == G_N_ELEMENTS(credentials))
            g_string_append_c(out, pattern.data[at++]);
        else if (xml_append_text(out, span_of(credentials[i].value), NULL))
            at += strlen(credentials[i].mark);
        else
            return credentials[i].key;
    }
    return NULL;
}

static bool soap_check(const Destination *destination, const char **key, GError **error)
{
    if (!http_check(destination, key, error))
        return false;
    const SoapDialect *dialect = destination->transport->dialect;
    g_autoptr(GString) request = g_string_new(NULL);
    *key = fill_in(request, span_of(dialect->request), destination);
    return !*key || fail(error,
                         "the %s holds a control character or is not UTF-8, so XML cannot carry "
                         "it; type it again and save the file as UTF-8",
                         *key);
}

static Session *soap_open(const SessionOptions *options)
{
    const Destination *destination = options->destination;
    const SoapDialect *dialect = destination->transport->dialect;
    SoapSession *soap = g_new(SoapSession, 1);
    *soap = (SoapSession){
        .session = {destination->transport},
        .destination = destination,
        .http = http_open(options, dialect->headers),
        .reader = envelope_reader_new(),
        .before_message = g_string_new(NULL),
        .after_message = g_string_new(NULL),
        .request = g_string_new(NULL),
        .converted = g_string_new(NULL),
    };
    const char *mark = strstr(dialect->request, MESSAGE_MARK);
    fill_in(soap->before_message, (Span){dialect->request, (size_t)(mark - dialect->request)},
            destination);
    fill_in(soap->after_message, span_of(mark + strlen(MESSAGE_MARK)), destination);
    return &soap->session;
}

/* Points `text` at the message in UTF-8. */
static bool write_request(SoapSession *soap, const Message *message, Span *text, GError **error)
{
    if (!message_as_utf8(message, soap->converted, text, error))
        return false;
    string_append_span(soap->request, span_of_string(soap->before_message));
    size_t offset;
    if (!xml_append_text(soap->request, *text, &offset)) {
        g_autofree char *byte = message_describe_byte(message, *text, offset);
        return fail(error, "%s is a character that XML forbids, so SOAP cannot carry it; remove it",
                    byte);
    }
    string_append_span(soap->request, span_of_string(soap->after_message));
    return true;
}

static void deliver_one(SoapSession *soap, Parcel *parcel)
{
    SoapExchange exchange = {.destination = soap->destination};
    g_autoptr(GError) error = NULL;
    if (!write_request(soap, parcel->message, &exchange.sent, &error))
        outcome_set(&parcel->outcome, VERDICT_REJECTED, "%s", error->message);
    else if (http_post(soap->http, span_of_string(soap->request), parcel, &exchange.reply))
        soap_judge_reply(&exchange, soap->reader, &parcel->outcome);

    envelope_forget(soap->reader);
    http_forget_reply(soap->http);
    buffer_recycle(&soap->request);
    buffer_recycle(&soap->converted);
}

static void soap_deliver(Session *session, Parcel *const *parcels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        outcome_clear(&parcels[i]->outcome);
        deliver_one((SoapSession *)session, parcels[i]);
    }
}

static void soap_close(Session *session)
{
    SoapSession *soap = (SoapSession *)session;
    http_close(soap->http);
    envelope_reader_free(soap->reader);
    string_free(soap->before_message);
    string_free(soap->after_message);
    string_free(soap->request);
    string_free(soap->converted);
    g_free(soap);
}

#define SOAP_12_HEADERS(action)                                                                    \
    ((const char *const[]){                                                                        \
        "Content-Type: application/soap+xml; charset=utf-8; action=\"" action "\"", NULL})

#define SOAP_12_REQUEST(body)                                                                      \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"                                                   \
    "<soap:Envelope xmlns:soap=\"http://www.w3.org/2003/05/soap-envelope\">"                       \
    "<soap:Body>" body "</soap:Body></soap:Envelope>"

static const SoapDialect cdc_2011 = {
    .headers = SOAP_12_HEADERS("urn:cdc:iisb:2011:submitSingleMessage"),
    .request = SOAP_12_REQUEST("<submitSingleMessage xmlns=\"urn:cdc:iisb:2011\">"
                               "<username>{U}</username><password>{P}</password>"
                               "<facilityID>{F}</facilityID><hl7Message>{M}</hl7Message>"
                               "</submitSingleMessage>"),
    .reply_element = "return",
    .reply_may_be_form_encoded = true,
};

const Transport soap_transports[] = {
    {"SOAP", &cdc_2011, 1, soap_check, soap_open, soap_deliver, soap_close},
};

const size_t soap_transport_count = G_N_ELEMENTS(soap_transports);
