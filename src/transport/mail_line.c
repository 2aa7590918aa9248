#include "transport/mail_line.h"

#include "transport/line_trouble.h"
#include "util/clock.h"

bool mail_line_is_address(const char *url, const char *const *schemes)
{
    return line_is_address(url, schemes) && !strpbrk(url, "@;?#\\");
}

/* A local server often has a certificate that no one can verify, and then needs none. */
static long tls_policy(const Destination *destination, bool logs_in)
{
    if (*destination->ca_file || *destination->proxy ||
        !line_stays_on_this_machine(destination->url))
        return CURLUSESSL_ALL;
    return logs_in ? CURLUSESSL_TRY : CURLUSESSL_NONE;
}

void mail_line_prepare(Line *line, const char *user, const char *password)
{
    CURL *curl = line->curl;
    const Destination *destination = line->options.destination;
    bool logs_in = user && *user;
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "smtp,smtps,imap,imaps");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS,
                     (long)(CURLPROTO_SMTP | CURLPROTO_SMTPS | CURLPROTO_IMAP | CURLPROTO_IMAPS));
#endif
    curl_easy_setopt(curl, CURLOPT_USE_SSL, tls_policy(destination, logs_in));
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    /* Or libcurl would wait two minutes for each answer, whatever the timeout. */
    curl_easy_setopt(curl, CURLOPT_SERVER_RESPONSE_TIMEOUT,
                     (long)CLAMP(destination->timeout / SECOND, 1, HOUR / SECOND));
    if (logs_in) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, password);
    }
}

static int on_progress(void *cancelled, G_GNUC_UNUSED curl_off_t to_receive,
                       G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                       G_GNUC_UNUSED curl_off_t sent)
{
    return cancelled && atomic_load((const atomic_bool *)cancelled);
}

CURLcode mail_line_submit(Line *line, const char *from, char **to)
{
    g_autoptr(CurlList) recipients = NULL;
    for (; *to; to++)
        recipients = curl_slist_append(recipients, *to);
    curl_easy_setopt(line->curl, CURLOPT_MAIL_FROM, from);
    curl_easy_setopt(line->curl, CURLOPT_MAIL_RCPT, recipients);

    /* Taken off its line in mid-mail, libcurl would end the mail politely, and so deliver half of
     * it. Told by this callback, it hangs up. */
    const atomic_bool *cancelled = g_steal_pointer(&line->options.cancelled);
    curl_easy_setopt(line->curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(line->curl, CURLOPT_XFERINFODATA, cancelled);
    curl_easy_setopt(line->curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = line_run(line);
    line->options.cancelled = cancelled;
    curl_easy_setopt(line->curl, CURLOPT_MAIL_RCPT, NULL);
    return code;
}

void mail_line_close(Line *line)
{
    curl_socket_t fd = line_socket(line);
    if (fd != CURL_SOCKET_BAD)
        shutdown(fd, SHUT_RD);
    line_close(line);
}

Step mail_line_judge_failure(const Line *line, CURLcode code, MailKeys keys, Outcome *outcome)
{
    bool connected = line_number(line, CURLINFO_PRIMARY_PORT) > 0 && code != CURLE_COULDNT_CONNECT;
    LineFailure failure = line_failure(line, code, connected);
    failure.status = 0;
    failure.url_key = keys.url;
    switch (failure.code) {
    case CURLE_LOGIN_DENIED:
    case CURLE_AUTH_ERROR:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the mail server refused the login; check %s, and whether the account needs an "
                    "app password",
                    keys.login);
        return STEP_CREDENTIALS;
    case CURLE_USE_SSL_FAILED:
        outcome_set(outcome, VERDICT_SETUP_PROBLEM,
                    "the mail server does not offer STARTTLS, so the line would not be private; "
                    "check the port in %s",
                    keys.url);
        return STEP_CERTIFICATE;
    case CURLE_WEIRD_SERVER_REPLY:
        outcome_set(outcome, VERDICT_TRY_LATER,
                    "what answers is busy, or not that kind of mail server; if this lasts, check "
                    "%s and its port",
                    keys.url);
        return STEP_CONNECT;
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
        if (strstr(failure.text, "alert"))
            break;
        outcome_set(outcome, VERDICT_TRY_LATER,
                    "the mail server %s; if this lasts, check Timeout, the firewall and %s, whose "
                    "port may need TLS from the start (smtps or imaps)",
                    code == CURLE_OPERATION_TIMEDOUT ? "did not answer in time" : "hung up",
                    keys.url);
        return STEP_CONNECT;
    default:
        break;
    }
    return line_judge_failure(&failure, outcome);
}
