#include "transport/document_reply.h"

#include "format/charset.h"
#include "transport/http_trouble.h"
#include "transport/phrase.h"
#include "transport/soap_fault.h"

enum {
    PAGE_START_SIZE = 1024,
};

static bool is_web_page(const HttpReply *reply)
{
    Span body = span_trim(without_utf8_mark(reply->body));
    /* Scripts call a bare "OK" or their XML text/html, so that label alone proves nothing. */
    static const Phrase root[] = {{.words = "<!doctype html"}, {.words = "<html"}, {0}};
    static const Phrase parts[] = {{.words = "<html"},  {.words = "<form"},   {.words = "<script"},
                                   {.words = "<meta "}, {.words = "<title>"}, {0}};
    Span found;
    if (strcasestr(reply->content_type, "html"))
        return span_starts_with(body, "<") && phrases_find(parts, body, &found);
    Span start = {body.data, MIN(body.length, PAGE_START_SIZE)};
    return phrases_find(root, start, &found) && found.data == start.data;
}

static void judge_status(long status, Outcome *outcome)
{
    switch (status) {
    case 405:
    case 410:
    case 415:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the server answered HTTP %ld: it takes no such document at that address; "
                    "check URL, Type and Authentication Method",
                    status);
        break;
    case 422:
        outcome_set(outcome, VERDICT_REJECTED,
                    "the server answered HTTP 422: it read the document, and refused it");
        break;
    default:
        http_judge_status(status, outcome);
        /* A conflict can be with an earlier try that is still running, or can last for ever. */
        outcome->suspect |= status == 409;
    }
}

static bool has_code(const Envelope *fault, const Phrase *codes)
{
    Span found;
    return phrases_find(codes, fault->fault_code, &found);
}

/* Servers blame the sender for a wrong action or password too, which would reject every message. So
 * such a fault rejects nothing until the queue has seen another message pass. */
static void judge_fault(long status, const Envelope *fault, Outcome *outcome)
{
    static const Phrase of_login[] = {{.words = "Authenticat"}, {.words = "Security"}, {0}};
    static const Phrase of_envelope[] = {
        {.words = "VersionMismatch"}, {.words = "MustUnderstand"},         {.words = "Action"},
        {.words = "Addressing"},      {.words = "DestinationUnreachable"}, {0}};
    static const Phrase of_sender[] = {{.words = "Sender"}, {.words = "Client"}, {0}};
    if (!http_is_success(status) && !http_may_blame_message(status)) {
        judge_status(status, outcome);
    } else if (has_code(fault, of_login) || span_is(fault->fault_name, "SecurityFault")) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "it refused the login; check User Id and Password");
    } else if (has_code(fault, of_envelope)) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "it does not take this envelope; check URL, SOAP Action and SOAP Version");
    } else if (span_is(fault->fault_name, "MessageTooLargeFault")) {
        outcome_set(outcome, VERDICT_REJECTED, "the document is too large for it");
    } else if (has_code(fault, of_sender)) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "it blames the request; check the document, SOAP Action and the login");
        outcome->suspect = true;
    } else {
        outcome_set(outcome, VERDICT_TRY_LATER, "if this lasts, tell those who run it");
        outcome->suspect = true;
    }
}

static void judge_success(const HttpReply *reply, EnvelopeKind kind, Outcome *outcome)
{
    if (kind == ENVELOPE_CUT_SHORT) {
        http_judge_failure(&(LineFailure){.code = CURLE_PARTIAL_FILE}, outcome);
    } else if (kind == ENVELOPE_MALFORMED || is_web_page(reply)) {
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply is %s, so it acknowledges nothing; check URL, Type and the login",
                    kind == ENVELOPE_MALFORMED ? "a SOAP envelope that is not well-formed"
                                               : "a web page, such as a login page");
        outcome->suspect = true;
    } else {
        outcome->verdict = VERDICT_ACCEPTED;
    }
}

/* Each reply ends a line, so that those in one file stay apart. A file of any bytes has only one.
 */
void document_keep_reply(Span body, const Format *format, Outcome *outcome)
{
    if (body.length == 0)
        return;
    outcome->response = g_string_sized_new(body.length + 1);
    string_append_span(outcome->response, body);
    if (body.data[body.length - 1] != '\n' && format_is_text(format))
        g_string_append_c(outcome->response, '\n');
}

void document_judge_reply(const Exchange *exchange, EnvelopeReader *reader, Parcel *parcel)
{
    const HttpReply *reply = &exchange->reply;
    Outcome *outcome = &parcel->outcome;
    Envelope envelope = envelope_read(reader, reply->body, reply->content_type, "");
    if (envelope.kind == ENVELOPE_FAULT) {
        judge_fault(reply->status, &envelope, outcome);
        outcome_set(outcome, outcome->verdict, "the server sent a SOAP fault; %s", outcome->reason);
        soap_quote_fault(exchange, &envelope, outcome);
    } else if (http_is_success(reply->status)) {
        judge_success(reply, envelope.kind, outcome);
    } else {
        judge_status(reply->status, outcome);
    }
    if (outcome->verdict == VERDICT_ACCEPTED || outcome->verdict == VERDICT_REJECTED)
        document_keep_reply(reply->body, exchange->destination->format, outcome);
}
