#include "transport/exchange.h"

#include "format/charset.h"
#include "transport/acknowledgement.h"
#include "transport/http_trouble.h"

const char *exchange_describe_unusable(EnvelopeKind kind, Span body)
{
    switch (kind) {
    case ENVELOPE_WITHOUT_TEXT:
        return "is a SOAP envelope with no HL7 in it";
    case ENVELOPE_MALFORMED:
    case ENVELOPE_CUT_SHORT:
        return "is not well-formed XML";
    case ENVELOPE_HAS_DTD:
        return "has a DOCTYPE, which smm refuses";
    case ENVELOPE_TOO_COMPLEX:
        return "is XML past smm's limits (" ENVELOPE_LIMITS_IN_WORDS ")";
    default:
        return span_trim(body).length == 0
                   ? "is empty"
                   : "is not SOAP but something else, such as a login page or other web page";
    }
}

/* A reply that is not UTF-8 repeats the control id in the message's own charset. */
static void judge_text(const Exchange *exchange, Span text, Outcome *outcome)
{
    bool own_charset = exchange->sent_bytes.length > 0 && charset_count_utf8(text) < text.length;
    acknowledgement_judge(text, own_charset ? exchange->sent_bytes : exchange->sent,
                          exchange->destination, outcome);
}

static void judge_success(const Exchange *exchange, const Envelope *content, Outcome *outcome)
{
    if (content->kind == ENVELOPE_TEXT) {
        judge_text(exchange, content->text, outcome);
    } else if (content->kind == ENVELOPE_CUT_SHORT) {
        http_judge_failure(&(LineFailure){.code = CURLE_PARTIAL_FILE}, outcome);
    } else {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply %s, so it acknowledges nothing; check URL and Type",
                    exchange_describe_unusable(content->kind, exchange->reply.body));
        outcome->suspect = true;
    }
}

static void judge_error(const Exchange *exchange, const Envelope *content, Outcome *outcome)
{
    if (content->kind == ENVELOPE_TEXT && http_may_blame_message(exchange->reply.status)) {
        judge_text(exchange, content->text, outcome);
        if (outcome->verdict == VERDICT_REJECTED)
            return;
        g_clear_pointer(&outcome->response, string_free);
        g_clear_pointer(&outcome->update, string_free);
    }
    http_judge_status(exchange->reply.status, outcome);
}

void exchange_judge(const Exchange *exchange, const Envelope *content, Outcome *outcome)
{
    if (http_is_success(exchange->reply.status))
        judge_success(exchange, content, outcome);
    else
        judge_error(exchange, content, outcome);
}
