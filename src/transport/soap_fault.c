#include "transport/soap_fault.h"

#include "transport/http_trouble.h"
#include "transport/quote.h"

#define TOO_MANY_REQUESTS 429
#define SERVICE_UNAVAILABLE 503

typedef struct {
    const char *name;
    Verdict verdict;
    bool suspect;
    const char *advice;
} Meaning;

static const Meaning known_faults[] = {
    {"SecurityFault", VERDICT_SETUP_PROBLEM, false,
     "it refused the login: check User Id, Password and Facility Id"},
    {"MessageTooLargeFault", VERDICT_REJECTED, false,
     "the message or its answer is too large: ask the registry for its limit"},
    {"UnsupportedOperationFault", VERDICT_SETUP_PROBLEM, false,
     "it does not offer this operation: check URL and Type"},
    {"UnknownDestinationFault", VERDICT_SETUP_PROBLEM, false,
     "the gateway knows no such registry: check Destination Id"},
    {"DestinationConnectionFault", VERDICT_TRY_LATER, false,
     "the gateway cannot reach the registry: if this lasts, tell the gateway's support"},
    {0},
};

/* CORRECT_MESSAGE can be about the envelope, and so about every message. It rejects nothing until
 * the queue has seen another message pass. */
static const Meaning retry_advice[] = {
    {"NORMAL", VERDICT_TRY_LATER, true, "the gateway expects this to pass"},
    {"CHECK_IIS_STATUS", VERDICT_TRY_LATER, false,
     "the gateway says that the registry is down; if this lasts, tell the registry"},
    {"CORRECT_MESSAGE", VERDICT_SETUP_PROBLEM, true,
     "the gateway says that the request must be corrected; check the message and the config"},
    {"CONTACT_SUPPORT", VERDICT_SETUP_PROBLEM, true,
     "the gateway says that trying again will not help; contact its support"},
    {0},
};

static const Meaning *look_up(const Meaning *meanings, Span name)
{
    for (; meanings->name; meanings++)
        if (span_is(name, meanings->name))
            return meanings;
    return NULL;
}

static void judge_general_fault(const Exchange *exchange, const Envelope *fault, Outcome *outcome)
{
    long status = exchange->reply.status;
    if (http_is_success(status))
        outcome_set(outcome, VERDICT_TRY_LATER, "if this lasts, tell the registry");
    else
        http_judge_status(status, outcome);

    const Meaning *retry = look_up(retry_advice, fault->retry);
    /* With these two statuses the server blames its own load. */
    outcome->suspect = outcome->verdict == VERDICT_TRY_LATER && status != TOO_MANY_REQUESTS &&
                       status != SERVICE_UNAVAILABLE && (!retry || retry->suspect);
    if (retry && outcome->verdict == VERDICT_TRY_LATER)
        outcome_set(outcome, retry->verdict, "%s", retry->advice);

    outcome_set(outcome, outcome->verdict, "the registry sent a SOAP fault; %s", outcome->reason);
}

static const char *advise_on_security(const Exchange *exchange, const Meaning *meaning)
{
    if (!g_str_equal(exchange->destination->transport->name, "IZ Gateway"))
        return meaning->advice;
    return "the gateway or the registry refused access: check Client Certificate, User Id and "
           "Password; the gateway also blocks the sender of a message that holds the word "
           "\"javascript\"";
}

void soap_quote_fault(const Exchange *exchange, const Envelope *fault, Outcome *outcome)
{
    g_autofree char *words =
        g_strdup_printf("%.*s%s%.*s %.*s", SPAN_ARGUMENTS(fault->fault_name),
                        fault->fault_name.length > 0 ? ": " : "", SPAN_ARGUMENTS(fault->text),
                        SPAN_ARGUMENTS(fault->fault_detail));
    outcome_quote(outcome, exchange->destination, span_of(words));
}

Step soap_judge_fault(const Exchange *exchange, const Envelope *fault, Outcome *outcome)
{
    const Meaning *meaning = look_up(known_faults, fault->fault_name);
    if (!meaning) {
        judge_general_fault(exchange, fault, outcome);
        soap_quote_fault(exchange, fault, outcome);
        return http_step_of(exchange->reply.status);
    }
    bool refused = span_is(fault->fault_name, "SecurityFault");
    outcome_set(outcome, meaning->verdict, "the registry sent a %s; %s", meaning->name,
                refused ? advise_on_security(exchange, meaning) : meaning->advice);
    soap_quote_fault(exchange, fault, outcome);
    outcome->suspect = meaning->suspect;

    /* A registry that the gateway cannot reach may need a person, as for an expired certificate. */
    const Meaning *retry = look_up(retry_advice, fault->retry);
    if (outcome->verdict == VERDICT_TRY_LATER && retry)
        outcome->verdict = retry->verdict;
    return refused ? STEP_CREDENTIALS : STEP_REPLY;
}
