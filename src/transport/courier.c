#include "transport/courier.h"

#include "format/charset.h"
#include "format/hl7_format.h"
#include "transport/document_reply.h"
#include "transport/line_trouble.h"
#include "transport/parcel.h"
#include "transport/quote.h"
#include "util/buffer.h"

Session *courier_open(const SessionOptions *options, Manner manner, const char *const *headers)
{
    Courier *courier = g_new(Courier, 1);
    *courier = (Courier){
        .session = {options->destination->transport},
        .options = *options,
        .manner = manner,
        .http = http_open(options, headers),
        .reader = envelope_reader_new(),
        .payload = payload_new(manner.encoding),
        .converted = g_string_new(NULL),
    };
    return &courier->session;
}

static bool prepare(Courier *courier, const Message *message, Exchange *exchange, HttpBody *body,
                    GError **error)
{
    const Manner *manner = &courier->manner;
    *exchange = (Exchange){.destination = courier->options.destination,
                           .sent_bytes = span_of_string(message->charset ? message->text : NULL)};
    if (!message_as_utf8(message, courier->converted, &exchange->sent, error))
        return false;
    if (manner->wrap &&
        !manner->wrap(exchange->destination, exchange->sent, &courier->payload, error))
        return false;
    return payload_prepare(&courier->payload, message, exchange->sent, body, error);
}

static void quote_if_failed(const Exchange *exchange, Outcome *outcome)
{
    if (outcome->verdict != VERDICT_ACCEPTED && !outcome->response)
        outcome_quote_body(outcome, exchange->destination, exchange->reply.body);
}

static void deliver_hl7(Courier *courier, const Message *message, Outcome *outcome)
{
    HttpBody body = {0};
    Exchange exchange;
    g_autoptr(GError) error = NULL;
    if (!prepare(courier, message, &exchange, &body, &error)) {
        outcome_set(outcome, VERDICT_REJECTED, "%s", error->message);
    } else if (http_post(courier->http, &body, message->control_id, &exchange.reply, outcome)) {
        courier->manner.judge(&exchange, courier->reader, outcome);
        quote_if_failed(&exchange, outcome);
    }
}

static void deliver_document(Courier *courier, Parcel *parcel)
{
    Exchange exchange = {.destination = courier->options.destination};
    g_autofree char *id = parcel_uuid(parcel, exchange.destination);
    const char *label = *parcel->message->control_id ? parcel->message->control_id : id;
    HttpBody body = {.id = id};
    g_autoptr(GError) error = NULL;
    if (!courier->manner.pack(courier, parcel, &body, &error)) {
        outcome_set(&parcel->outcome, VERDICT_REJECTED, "%s", error->message);
    } else if (http_post(courier->http, &body, label, &exchange.reply, &parcel->outcome)) {
        parcel->outcome.transmitted |= body.length == 0;
        document_judge_reply(&exchange, courier->reader, parcel);
        quote_if_failed(&exchange, &parcel->outcome);
    }
    g_free(body.content_type);
}

static void deliver_one(Courier *courier, Parcel *parcel)
{
    outcome_clear(&parcel->outcome);
    if (!parcel_admit(parcel, courier->options.destination))
        return;
    if (parcel->message->format == &hl7_format)
        deliver_hl7(courier, parcel->message, &parcel->outcome);
    else
        deliver_document(courier, parcel);

    envelope_forget(courier->reader);
    http_forget_reply(courier->http);
    payload_forget(&courier->payload);
    buffer_recycle(&courier->converted);
}

void courier_deliver(Session *session, Parcel *const *parcels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        deliver_one((Courier *)session, parcels[i]);
}

void courier_close(Session *session)
{
    Courier *courier = (Courier *)session;
    http_close(courier->http);
    envelope_reader_free(courier->reader);
    payload_free(&courier->payload);
    string_free(courier->converted);
    g_free(courier);
}

static const char *describe_reach(const Destination *destination, bool secure)
{
    if (secure)
        return "made a secure connection to the server";
    return *destination->proxy ? "connected to the proxy, which may not reach the server"
                               : "connected to the server, without encryption";
}

Contact courier_contact(Session *session)
{
    Line line = {.options = ((Courier *)session)->options};
    const Destination *destination = line.options.destination;
    bool secure = line_is_https(&line);
    CURLcode code = line_connect(&line, destination->url, secure);
    if (code == CURLE_OK)
        code = line_await_refusal(&line);

    Contact contact = {.passed = code == CURLE_OK};
    if (contact.passed) {
        contact.step = secure ? STEP_CERTIFICATE : STEP_CONNECT;
        contact.sentence = g_strdup_printf(
            "%s; Type %s has no connectivity test, so only a message can show that the URL's path, "
            "the Type and the password are right",
            describe_reach(destination, secure), destination->transport->name);
    } else {
        Outcome outcome = {0};
        LineFailure failure = line_failure(&line, code, false);
        contact.step = line_judge_failure(&failure, &outcome);
        contact.sentence = outcome.reason;
    }
    line_close(&line);
    return contact;
}
