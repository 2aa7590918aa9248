#include "transport/soap.h"

#include "format/charset.h"
#include "transport/soap_reply.h"
#include "util/buffer.h"
#include "util/xml.h"

#define MESSAGE_MARK "{M}"

/* Escaping can make text five times as long, so it is done a slice at a time. */
#define SLICE_SIZE ((size_t)32 * 1024)

typedef struct {
    Session session;
    const Destination *destination;
    Http *http;
    EnvelopeReader *reader;
    GString *before_message;
    GString *after_message;
    GString *converted;

    /* Of the request in hand. */
    Span text;      /* the message in UTF-8 */
    size_t escaped; /* how much of it has been in a piece */
    GString *piece;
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
        .piece = g_string_new(NULL),
        .converted = g_string_new(NULL),
    };
    const char *mark = strstr(dialect->request, MESSAGE_MARK);
    fill_in(soap->before_message, (Span){dialect->request, (size_t)(mark - dialect->request)},
            destination);
    fill_in(soap->after_message, span_of(mark + strlen(MESSAGE_MARK)), destination);
    return &soap->session;
}

/* Fails with `escaped` at a character that XML forbids. */
static bool write_next_piece(SoapSession *soap)
{
    g_string_truncate(soap->piece, 0);
    if (soap->escaped == 0)
        string_append_span(soap->piece, span_of_string(soap->before_message));
    size_t length;
    bool allowed = xml_append_text(
        soap->piece, charset_slice_utf8(soap->text, soap->escaped, SLICE_SIZE), &length);
    soap->escaped += length;
    if (soap->escaped == soap->text.length)
        string_append_span(soap->piece, span_of_string(soap->after_message));
    return allowed;
}

static Span piece_at(void *source, size_t offset)
{
    SoapSession *soap = source;
    if (offset == 0)
        soap->escaped = 0;
    write_next_piece(soap);
    return span_of_string(soap->piece);
}

/* Goes through the whole request once, to learn its length and that XML can carry it. */
static bool prepare_request(SoapSession *soap, const Message *message, HttpBody *body,
                            GError **error)
{
    if (!message_as_utf8(message, soap->converted, &soap->text, error))
        return false;
    *body = (HttpBody){.piece_at = piece_at, .source = soap};
    soap->escaped = 0;
    do {
        if (!write_next_piece(soap)) {
            g_autofree char *byte = message_describe_byte(message, soap->text, soap->escaped);
            return fail(error,
                        "%s is a character that XML forbids, so SOAP cannot carry it; remove it",
                        byte);
        }
        body->length += soap->piece->len;
    } while (soap->escaped < soap->text.length);
    if (body->length == soap->piece->len)
        body->whole = soap->piece->str;
    return true;
}

static void deliver_one(SoapSession *soap, Parcel *parcel)
{
    HttpBody body;
    HttpReply reply;
    g_autoptr(GError) error = NULL;
    if (!prepare_request(soap, parcel->message, &body, &error))
        outcome_set(&parcel->outcome, VERDICT_REJECTED, "%s", error->message);
    else if (http_post(soap->http, &body, parcel, &reply))
        soap_judge_reply(&(SoapExchange){soap->destination, soap->text, reply}, soap->reader,
                         &parcel->outcome);

    envelope_forget(soap->reader);
    http_forget_reply(soap->http);
    buffer_recycle(&soap->piece);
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
    string_free(soap->piece);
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
    {"SOAP", &cdc_2011, 1, soap_check, soap_open, soap_deliver, soap_close, NULL},
};

const size_t soap_transport_count = G_N_ELEMENTS(soap_transports);
