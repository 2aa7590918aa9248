#include "transport/http_trouble.h"

#include "transport/http.h"

#define PROXY_AUTHENTICATION_REQUIRED 407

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
    {407, 407, VERDICT_SETUP_PROBLEM,
     "the proxy wants a login; write Proxy as http://user:password@host:port"},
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

static bool mentions(const char *text, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(text, *phrases))
            return true;
    return false;
}

/* Mostly, only OpenSSL's words tell a refusal from a broken line. But under TLS 1.3 a client is
 * refused after the handshake, and sending can fail before the server's alert has been read. */
static bool judge_tls_refusal(const HttpFailure *failure, Outcome *outcome)
{
    static const char *const of_client[] = {"alert certificate",
                                            "alert bad certificate",
                                            "alert unsupported certificate",
                                            "alert unknown ca",
                                            "alert access denied",
                                            "alert handshake failure",
                                            NULL};
    static const char *const of_protocol[] = {"wrong version number",
                                              "packet length too long",
                                              "unsupported protocol",
                                              "alert protocol version",
                                              "legacy renegotiation",
                                              "dh key too small",
                                              NULL};
    const char *text = failure->text;
    bool hung_up =
        failure->certificate_asked && failure->code == CURLE_SEND_ERROR && !failure->status;
    if (hung_up || mentions(text, of_client))
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the server refused the secure connection, most likely for want of a client "
                    "certificate that it trusts (%s); check Client Certificate",
                    text);
    else if (mentions(text, of_protocol))
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the server does not speak a safe form of TLS 1.2 or later (%s); check the "
                    "URL and its port",
                    text);
    else
        return false;
    outcome->transmitted = false;
    return true;
}

/* libcurl's text is quoted only for TLS, where it holds no part of the URL but the host. */
static bool judge_set_up(const HttpFailure *failure, Outcome *outcome)
{
    switch (failure->code) {
    case CURLE_PEER_FAILED_VERIFICATION:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the server's certificate is not trusted (%s); check the host name in the URL "
                    "and this machine's clock, or set CA File to the registry's CA certificate",
                    failure->text);
        return true;
    case CURLE_SSL_CACERT_BADFILE:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "cannot load the certificates to trust (%s); check CA File", failure->text);
        return true;
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_FUNCTION_ARGUMENT: /* how libcurl reports a key that does not load */
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "cannot use the client certificate (%s); check Client Certificate and Client "
                    "Key",
                    failure->text);
        return true;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "what answers at that address is not a web server; check the URL and its port");
        return true;
    case CURLE_WRITE_ERROR:
    case CURLE_FILESIZE_EXCEEDED:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the reply is too large: smm reads at most %d MB, and %d KB of headers; check "
                    "the URL, or ask the "
                    "registry what it sent",
                    HTTP_MAX_REPLY_MEGABYTES, HTTP_MAX_HEAD_KILOBYTES);
        outcome->suspect = true;
        return true;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        return judge_tls_refusal(failure, outcome);
    default:
        return false;
    }
}

static const char *describe_outage(const HttpFailure *failure)
{
    switch (failure->code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return "sending was stopped before a reply came";
    case CURLE_FAILED_INIT:
    case CURLE_OUT_OF_MEMORY:
        return "ran out of memory or open files; if this lasts, check this machine's limits";
    case CURLE_COULDNT_RESOLVE_HOST:
        return "cannot find the server's name; check the URL and this machine's DNS";
    case CURLE_COULDNT_RESOLVE_PROXY:
        return "cannot find the proxy's name; check Proxy and this machine's DNS";
    case CURLE_PROXY:
        return "the proxy would not connect to the server; check Proxy and the URL";
    case CURLE_OPERATION_TIMEDOUT:
        return failure->connected
                   ? "timed out waiting for the reply; if the registry is just slow, raise Timeout"
                   : "timed out while connecting; if this lasts, check the URL, the firewall and "
                     "Proxy";
    case CURLE_SSL_CONNECT_ERROR:
        return "the connection broke while it was being secured; if this lasts, check the URL, "
               "the firewall and Client Certificate";
    case CURLE_PARTIAL_FILE:
        return "the reply was cut short; if this lasts, tell the registry";
    default:
        return "the connection broke before a whole reply came; if this lasts, check the firewall "
               "and the URL, which may need https";
    }
}

void http_judge_failure(const HttpFailure *failure, Outcome *outcome)
{
    /* A server that refuses a request often hangs up without reading or finishing anything. */
    if (rule_for(failure->status)->verdict != VERDICT_TRY_LATER)
        http_judge_status(failure->status, outcome);
    else if (failure->proxy_status == PROXY_AUTHENTICATION_REQUIRED)
        http_judge_status(failure->proxy_status, outcome);
    else if (failure->proxy_status && !http_is_success(failure->proxy_status))
        outcome_set(outcome, VERDICT_TRY_LATER,
                    "the proxy answered HTTP %ld and did not connect to the server; if this lasts, "
                    "check Proxy and the URL",
                    failure->proxy_status);
    else if (failure->code == CURLE_COULDNT_CONNECT)
        outcome_set(outcome, VERDICT_TRY_LATER,
                    "cannot connect to the %s (%s); if this lasts, check %s and the firewall",
                    failure->through_proxy ? "proxy" : "server",
                    failure->system_error ? g_strerror(failure->system_error) : "no socket",
                    failure->through_proxy ? "Proxy" : "the URL");
    else if (!judge_set_up(failure, outcome))
        outcome_set(outcome, VERDICT_TRY_LATER, "%s", describe_outage(failure));
}
