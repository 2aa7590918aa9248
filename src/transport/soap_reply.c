#include "transport/soap_reply.h"

#include "transport/acknowledgement.h"
#include "transport/http_trouble.h"
#include "transport/mask.h"
#include "transport/soap.h"

#define TOO_MANY_REQUESTS 429
#define SERVICE_UNAVAILABLE 503

static const struct {
    const char *name;
    Verdict verdict;
    const char *advice;
} known_faults[] = {
    {"SecurityFault", VERDICT_SETUP_PROBLEM,
     "it refused the login: check User Id, Password and Facility Id"},
    {"MessageTooLargeFault", VERDICT_REJECTED,
     "the message or its answer is too large: ask the registry for its limit"},
    {"UnsupportedOperationFault", VERDICT_SETUP_PROBLEM,
     "it does not offer this operation: check URL and Type"},
};

static char *mask(const SoapExchange *exchange, Span text)
{
    return mask_private_words(text, exchange->sent, exchange->destination);
}

static void judge_fault(const SoapExchange *exchange, const Envelope *fault, Outcome *outcome)
{
    g_autofree char *text = mask(exchange, fault->text);
    for (size_t i = 0; i < G_N_ELEMENTS(known_faults); i++) {
        if (span_is(fault->fault_name, known_faults[i].name)) {
            outcome_set(outcome, known_faults[i].verdict, "the registry sent a %s (\"%s\"); %s",
                        known_faults[i].name, text, known_faults[i].advice);
            return;
        }
    }

    g_autofree char *name = mask(exchange, fault->fault_name);
    g_autofree char *words = g_strdup_printf("the registry sent a SOAP fault (%s%s\"%s\")", name,
                                             *name ? ": " : "", text);
    long status = exchange->reply.status;
    if (!http_is_success(status)) {
        http_judge_status(status, outcome);
        outcome_set(outcome, outcome->verdict, "%s, and %s", words, outcome->reason);
    } else {
        outcome_set(outcome, VERDICT_TRY_LATER, "%s; if this lasts, tell the registry", words);
    }
    /* With these two statuses the server blames its own load. */
    outcome->suspect = outcome->verdict == VERDICT_TRY_LATER && status != TOO_MANY_REQUESTS &&
                       status != SERVICE_UNAVAILABLE;
}

static void judge_text(const SoapExchange *exchange, Span text, Outcome *outcome)
{
    const SoapDialect *dialect = exchange->destination->transport->dialect;
    char *decoded = NULL;
    if (dialect->reply_may_be_form_encoded && span_starts_with(span_trim(text), "MSH%7C")) {
        g_autofree char *spaced = g_strdelimit(span_dup(text), "+", ' ');
        int length = 0;
        decoded = curl_easy_unescape(NULL, spaced, 0, &length);
        text = (Span){decoded, (size_t)length};
    }
    acknowledgement_judge(text, exchange->sent, exchange->destination, outcome);
    curl_free(decoded);
}

static const char *describe_unusable(EnvelopeKind kind, Span body)
{
    switch (kind) {
    case ENVELOPE_WITHOUT_TEXT:
        return "is a SOAP envelope with no HL7 in it";
    case ENVELOPE_MALFORMED:
        return "is not well-formed XML";
    case ENVELOPE_HAS_DTD:
        return "has a DOCTYPE, which SOAP forbids";
    case ENVELOPE_TOO_COMPLEX:
        return "is XML past smm's limits (" ENVELOPE_LIMITS_IN_WORDS ")";
    default:
        return span_trim(body).length == 0
                   ? "is empty"
                   : "is not SOAP but something else, such as a login page or other web page";
    }
}

static void judge_success(const SoapExchange *exchange, const Envelope *envelope, Outcome *outcome)
{
    if (envelope->kind == ENVELOPE_TEXT) {
        judge_text(exchange, envelope->text, outcome);
    } else if (envelope->kind == ENVELOPE_CUT_SHORT) {
        http_judge_failure(&(LineFailure){.code = CURLE_PARTIAL_FILE}, outcome);
    } else {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply %s, so it acknowledges nothing; check URL and Type",
                    describe_unusable(envelope->kind, exchange->reply.body));
        outcome->suspect = true;
    }
}

static void judge_error(const SoapExchange *exchange, const Envelope *envelope, Outcome *outcome)
{
    if (envelope->kind == ENVELOPE_TEXT && http_may_blame_message(exchange->reply.status)) {
        judge_text(exchange, envelope->text, outcome);
        if (outcome->verdict == VERDICT_REJECTED)
            return;
        g_clear_pointer(&outcome->response, string_free);
        g_clear_pointer(&outcome->update, string_free);
    }
    http_judge_status(exchange->reply.status, outcome);
}

void soap_judge_reply(const SoapExchange *exchange, EnvelopeReader *reader, Outcome *outcome)
{
    const SoapDialect *dialect = exchange->destination->transport->dialect;
    const HttpReply *reply = &exchange->reply;
    Envelope envelope =
        envelope_read(reader, reply->body, reply->content_type, dialect->reply_element);
    if (envelope.kind == ENVELOPE_FAULT)
        judge_fault(exchange, &envelope, outcome);
    else if (http_is_success(reply->status))
        judge_success(exchange, &envelope, outcome);
    else
        judge_error(exchange, &envelope, outcome);
}
