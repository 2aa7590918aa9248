#include "transport/soap_reply.h"

#include "transport/http_trouble.h"
#include "transport/soap.h"
#include "transport/soap_fault.h"

/* No decoding makes text longer. Each writes to `out`, and returns the length. */

static size_t decode_form(Span text, char *out)
{
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char *at = text.data + i;
        if (*at == '%' && i + 2 < text.length && g_ascii_isxdigit(at[1]) &&
            g_ascii_isxdigit(at[2])) {
            out[length++] = (char)(g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]));
            i += 2;
        } else {
            out[length++] = (char)(*at == '+' ? ' ' : *at);
        }
    }
    return length;
}

static size_t decode_ampersands(Span text, char *out)
{
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        out[length++] = text.data[i];
        if (span_starts_with((Span){text.data + i, text.length - i}, "&amp;"))
            i += strlen("amp;");
    }
    return length;
}

static size_t decode_base64(Span text, char *out)
{
    int state = 0;
    unsigned saved = 0;
    return g_base64_decode_step(text.data, text.length, (uint8_t *)out, &state, &saved);
}

typedef size_t (*Decoder)(Span text, char *out);

static Decoder decoder_for(Decoding decoding, Span text)
{
    switch (decoding) {
    case DECODING_FORM:
        return span_starts_with(span_trim(text), "MSH%7C") ? decode_form : NULL;
    case DECODING_AMPERSANDS:
        return decode_ampersands;
    case DECODING_BASE64: /* has no bar in its alphabet */
        return memchr(text.data, '|', text.length) ? NULL : decode_base64;
    default:
        return NULL;
    }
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
    Decoder decode = decoder_for(dialect->decoding, envelope.text);
    g_autofree char *decoded = decode ? g_malloc(envelope.text.length + 1) : NULL;
    if (decode) {
        envelope.text = (Span){decoded, decode(envelope.text, decoded)};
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
