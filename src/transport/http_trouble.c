#include "transport/http_trouble.h"

#include "transport/http.h"

typedef struct {
    long first;
    long last;
    Verdict verdict;
    const char *meaning;
} StatusRule;

/* The first that fits applies; the last fits all. */
static const StatusRule status_rules[] = {
    {300, 399, VERDICT_SETUP_PROBLEM,
     "a redirect, which smm does not follow; ask the registry for its address, and correct the "
     "URL"},
    {400, 400, VERDICT_TRY_LATER, "it could not read the request; if this lasts, check Type"},
    {401, 401, VERDICT_SETUP_PROBLEM, "it refused the login; check User Id and Password"},
    {403, 403, VERDICT_SETUP_PROBLEM,
     "access is forbidden; check User Id, Password and Client Certificate, and ask the registry "
     "whether it admits this machine's address"},
    {404, 404, VERDICT_SETUP_PROBLEM, "there is nothing at that address; check the URL"},
    {407, 407, VERDICT_SETUP_PROBLEM, LINE_PROXY_WANTS_LOGIN},
    {413, 413, VERDICT_REJECTED, "the message is too large for it; ask the registry for its limit"},
    {429, 429, VERDICT_TRY_LATER, "too many requests; it asks for a pause"},
    {500, 599, VERDICT_TRY_LATER, "it is down or in trouble; if this lasts, tell the registry"},
    {0, LONG_MAX, VERDICT_TRY_LATER, "it refused the request; if this lasts, check URL and Type"},
};

static const StatusRule *rule_for(long status)
{
    const StatusRule *rule = status_rules;
    while (status < rule->first || status > rule->last)
        rule++;
    return rule;
}

void http_judge_status(long status, Outcome *outcome)
{
    const StatusRule *rule = rule_for(status);
    outcome_set(outcome, rule->verdict, "the server answered HTTP %ld: %s", status, rule->meaning);
    outcome->suspect = http_may_blame_message(status);
}

Step http_step_of(long status)
{
    if (status == 401 || status == 403)
        return STEP_CREDENTIALS;
    return status == 407 ? STEP_CONNECT : STEP_REPLY;
}

Step http_judge_failure(const LineFailure *failure, Outcome *outcome)
{
    /* A server that refuses a request often hangs up without reading or finishing anything. */
    if (rule_for(failure->status)->verdict != VERDICT_TRY_LATER) {
        http_judge_status(failure->status, outcome);
        return http_step_of(failure->status);
    }
    switch (failure->code) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "what answers at that address is not a web server; check the URL and its port");
        return STEP_REPLY;
    case CURLE_WRITE_ERROR:
    case CURLE_FILESIZE_EXCEEDED:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply is too large: smm reads at most %d MB, and %d KB of headers; check "
                    "the URL, or ask the registry what it sent",
                    HTTP_MAX_REPLY_MEGABYTES, HTTP_MAX_HEAD_KILOBYTES);
        outcome->suspect = true;
        return STEP_REPLY;
    default:
        return line_judge_failure(failure, outcome);
    }
}
