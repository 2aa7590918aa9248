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

static const char *url_key(const LineFailure *failure)
{
    return failure->url_key ? failure->url_key : "the URL";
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
                    "the server does not speak a safe form of TLS 1.2 or later (%s); check %s "
                    "and its port",
                    text, url_key(failure));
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
                    "the server's certificate is not trusted (%s); check the host name in %s "
                    "and this machine's clock, or set CA File to the server's CA certificate",
                    failure->text, url_key(failure));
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

static char *describe_outage(const LineFailure *failure)
{
    const char *url = url_key(failure);
    switch (failure->code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return g_strdup("sending was stopped before a reply came");
    case CURLE_FAILED_INIT:
    case CURLE_OUT_OF_MEMORY:
        return g_strdup(
            "ran out of memory or open files; if this lasts, check this machine's limits");
    case CURLE_COULDNT_RESOLVE_HOST:
        return g_strdup_printf("cannot find the server's name; check %s and this machine's DNS",
                               url);
    case CURLE_COULDNT_RESOLVE_PROXY:
        return g_strdup("cannot find the proxy's name; check Proxy and this machine's DNS");
    case CURLE_PROXY:
        return g_strdup_printf("the proxy would not connect to the server; check Proxy and %s",
                               url);
    case CURLE_OPERATION_TIMEDOUT:
        if (failure->connected)
            return g_strdup(
                "timed out waiting for the reply; if the server is just slow, raise Timeout");
        return g_strdup_printf(
            "timed out while connecting; if this lasts, check %s, the firewall and Proxy", url);
    case CURLE_SSL_CONNECT_ERROR:
        return g_strdup_printf("the connection broke while it was being secured; if this lasts, "
                               "check %s, the firewall and Client Certificate",
                               url);
    case CURLE_PARTIAL_FILE:
        return g_strdup("the reply was cut short; if this lasts, tell those who run the server");
    default:
        return g_strdup_printf(
            "the connection broke before a whole reply came; if this lasts, check "
            "the firewall and %s, which may need TLS (such as https or mllps)",
            url);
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
                    "check Proxy and %s",
                    failure->proxy_status, url_key(failure));
    else if (failure->code == CURLE_COULDNT_CONNECT)
        outcome_set(outcome, VERDICT_TRY_LATER,
                    "cannot connect to the %s (%s); if this lasts, check %s and the firewall",
                    failure->through_proxy ? "proxy" : "server",
                    failure->system_error ? g_strerror(failure->system_error) : "no socket",
                    failure->through_proxy ? "Proxy" : url_key(failure));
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
    g_autofree char *outage = describe_outage(failure);
    outcome_set(outcome, VERDICT_TRY_LATER, "%s", outage);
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
