#include "transport/soap_reply.h"

#include "transport/http_trouble.h"
#include "transport/soap.h"
#include "transport/soap_fault.h"
#include "util/take.h"

/* NULL if there is nothing to undo. */
static GString *decode(Decoding decoding, Span text)
{
    GString *out = NULL;
    if (decoding == DECODING_FORM && span_starts_with(span_trim(text), "MSH%7C")) {
        out = g_string_sized_new(text.length);
        payload_decode_form(out, text);
    } else if (decoding == DECODING_AMPERSANDS) {
        out = g_string_sized_new(text.length);
        for (size_t i = 0; i < text.length; i++) {
            g_string_append_c(out, text.data[i]);
            i += span_starts_with(span_from(text, i), "&amp;") ? strlen("amp;") : 0;
        }
    } else if (decoding == DECODING_BASE64 && !memchr(text.data, '|', text.length)) {
        out = g_string_sized_new(text.length);
        g_string_set_size(out, g_base64_decode_step(text.data, text.length, (uint8_t *)out->str,
                                                    &(int){0}, &(unsigned){0}));
    }
    return out;
}

static Envelope open_reply(const Exchange *exchange, EnvelopeReader *reader)
{
    const SoapDialect *dialect = exchange->destination->transport->dialect;
    const HttpReply *reply = &exchange->reply;
    return envelope_read(reader, reply->body, reply->content_type, dialect->reply_element);
}

void soap_judge_reply(const Exchange *exchange, EnvelopeReader *reader, Outcome *outcome)
{
    Envelope envelope = open_reply(exchange, reader);
    if (envelope.kind == ENVELOPE_FAULT) {
        soap_judge_fault(exchange, &envelope, outcome);
        return;
    }
    if (envelope.credentials_refused) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the registry says that the credentials are not valid; check User Id and "
                    "Password");
        return;
    }
    const SoapDialect *dialect = exchange->destination->transport->dialect;
    g_autoptr(GString) decoded = decode(dialect->decoding, envelope.text);
    if (decoded) {
        envelope.text = span_of_string(decoded);
        envelope_forget(reader);
    }
    exchange_judge(exchange, &envelope, outcome);
}

bool soap_judge_echo(const Exchange *exchange, EnvelopeReader *reader, Step *step, Outcome *outcome)
{
    const HttpReply *reply = &exchange->reply;
    Envelope envelope = open_reply(exchange, reader);
    *step = http_step_of(reply->status);
    if (envelope.kind == ENVELOPE_FAULT)
        *step = soap_judge_fault(exchange, &envelope, outcome);
    else if (!http_is_success(reply->status))
        http_judge_status(reply->status, outcome);
    else if (envelope.kind != ENVELOPE_TEXT && envelope.kind != ENVELOPE_WITHOUT_TEXT)
        outcome_set(outcome, VERDICT_SETUP_PROBLEM, "the reply %s; check URL and Type",
                    exchange_describe_unusable(envelope.kind, reply->body));
    else if (!memmem(reply->body.data, reply->body.length, SOAP_ECHO, strlen(SOAP_ECHO)))
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the server speaks SOAP, but did not repeat the text of the connectivity test; "
                    "check URL and Type, and ask the registry whether it offers that test");
    return outcome->verdict == VERDICT_NONE;
}
