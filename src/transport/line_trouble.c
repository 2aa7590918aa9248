#include "transport/line_trouble.h"

#define PROXY_AUTHENTICATION_REQUIRED 407

LineFailure line_failure(const Line *line, CURLcode code, bool connected)
{
    const char *distrust = line->handshake.distrust;
    return (LineFailure){
        .code = distrust ? CURLE_PEER_FAILED_VERIFICATION : code,
        .text = distrust ? distrust : line->error_text,
        .system_error = (int)line_number(line, CURLINFO_OS_ERRNO),
        .status = line_number(line, CURLINFO_RESPONSE_CODE),
        .proxy_status = line_number(line, CURLINFO_HTTP_CONNECTCODE),
        .certificate_asked = line->handshake.certificate_asked,
        .connected = connected,
        .through_proxy = *line->options.destination->proxy != '\0',
    };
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
static bool judge_tls_refusal(const LineFailure *failure, Outcome *outcome)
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
                    *text ? text : "it asked for one and hung up");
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
static bool judge_set_up(const LineFailure *failure, Outcome *outcome)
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
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        return judge_tls_refusal(failure, outcome);
    default:
        return false;
    }
}

static const char *describe_outage(const LineFailure *failure)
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
               "and the URL, which may need TLS (https or mllps)";
    }
}

static bool judge_way_there(const LineFailure *failure, Outcome *outcome)
{
    if (failure->proxy_status == PROXY_AUTHENTICATION_REQUIRED)
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the server answered HTTP 407: " LINE_PROXY_WANTS_LOGIN);
    else if (failure->proxy_status && failure->proxy_status / 100 != 2)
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
    else
        return false;
    return true;
}

Step line_judge_failure(const LineFailure *failure, Outcome *outcome)
{
    if (judge_way_there(failure, outcome))
        return STEP_CONNECT;
    if (judge_set_up(failure, outcome))
        return STEP_CERTIFICATE;
    outcome_set(outcome, VERDICT_TRY_LATER, "%s", describe_outage(failure));
    if (failure->code == CURLE_COULDNT_RESOLVE_HOST || failure->code == CURLE_COULDNT_RESOLVE_PROXY)
        return STEP_NAME;
    if (failure->code == CURLE_SSL_CONNECT_ERROR)
        return STEP_CERTIFICATE;
    return failure->connected ? STEP_REPLY : STEP_CONNECT;
}

void line_warn_of_duplicate(const Line *line, const char *control_id)
{
    log_line(line->options.log,
             "possible duplicate: message %s went out but was not answered, so it is sent again",
             control_id);
}
