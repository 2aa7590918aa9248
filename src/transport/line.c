#include "transport/line.h"

#include "util/clock.h"

#include <poll.h>

#define MAX_CONNECT_TIME (30 * SECOND)
#define REFUSAL_TIME (500 * MILLISECOND)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

bool line_is_address(const char *text, const char *const *schemes)
{
    /* libcurl forgives too few or too many slashes, and might take the wrong part for the host. */
    const char *slashes = strstr(text, "://");
    if (!slashes || slashes[3] == '/')
        return false;
    g_autofree char *scheme = g_ascii_strdown(text, slashes - text);
    g_autoptr(CURLU) url = curl_url();
    return g_strv_contains(schemes, scheme) &&
           curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
}

bool line_has_port(const char *text)
{
    CURLU *url = curl_url();
    char *port = NULL;
    bool found = curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK &&
                 curl_url_get(url, CURLUPART_PORT, &port, 0) == CURLUE_OK && strcmp(port, "0") != 0;
    curl_free(port);
    curl_url_cleanup(url);
    return found;
}

bool line_stays_on_this_machine(const char *url)
{
    g_autoptr(CURLU) parts = curl_url();
    char *host = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK ||
        curl_url_get(parts, CURLUPART_HOST, &host, 0) != CURLUE_OK)
        return false;
    g_autofree char *place = g_strconcat(host, ":1", NULL);
    curl_free(host);
    Address address;
    return address_parse(place, &address, NULL) && host_is_loopback(address.host);
}

static bool is_proxy(const char *text)
{
    static const char *const schemes[] = {"http",   "https",   "socks4", "socks4a",
                                          "socks5", "socks5h", NULL};
    g_autofree char *address = g_strconcat(strstr(text, "://") ? "" : "http://", text, NULL);
    return line_is_address(address, schemes);
}

/* The address is not quoted, since it may hold a password. */
bool line_check(const Destination *destination, const char **key, GError **error)
{
    *key = "Proxy";
    if (*destination->proxy && !is_proxy(destination->proxy))
        return fail(error, "the Proxy is not an address; write it as http://host:port");
    return tls_check(destination, key, error);
}

static long milliseconds(int64_t duration)
{
    return (long)CLAMP(duration / MILLISECOND, 1, INT_MAX);
}

static void set_route(CURL *curl, const Destination *destination)
{
    /* Both are set even when empty, or the environment would choose. */
    curl_easy_setopt(curl, CURLOPT_PROXY, destination->proxy);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, milliseconds(destination->timeout));
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                     milliseconds(MIN(destination->timeout, MAX_CONNECT_TIME)));
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    /* Leaves a stuck name lookup to end by itself, instead of waiting for it. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

bool line_open(Line *line, const char *url)
{
    if (!line->multi)
        line->multi = curl_multi_init();
    if (!line->multi || !(line->curl = curl_easy_init()))
        return false;
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    /* Name lookups belong to the multi handle here, which ignores CURLOPT_QUICK_EXIT. */
    curl_multi_setopt(line->multi, CURLMOPT_QUICK_EXIT, 1L);
#endif
    curl_easy_setopt(line->curl, CURLOPT_URL, url);
    curl_easy_setopt(line->curl, CURLOPT_ERRORBUFFER, line->error_text);
    set_route(line->curl, line->options.destination);
    line->tls = tls_attach(line->curl, line->options.destination, &line->handshake);
    return true;
}

void line_close(Line *line)
{
    if (line->curl)
        curl_multi_remove_handle(line->multi, line->curl);
    g_clear_pointer(&line->multi, curl_multi_cleanup);
    g_clear_pointer(&line->curl, curl_easy_cleanup);
    g_clear_pointer(&line->tls, tls_release);
}

bool line_is_https(const Line *line)
{
    return g_ascii_strncasecmp(line->options.destination->url, "https:", strlen("https:")) == 0;
}

bool line_is_cancelled(const Line *line)
{
    return line->options.cancelled && atomic_load(line->options.cancelled);
}

/* Call before waiting on the socket. */
static void line_use_wait(const Line *line)
{
    if (line->options.meanwhile)
        line->options.meanwhile(line->options.data);
}

/* curl_easy_perform() would look for a cancellation only once a second, and polls once more. */
CURLcode line_run(Line *line)
{
    line->error_text[0] = '\0';
    line->handshake = (Handshake){0};
    curl_multi_remove_handle(line->multi, line->curl);
    if (curl_multi_add_handle(line->multi, line->curl) != CURLM_OK)
        return CURLE_FAILED_INIT;
    while (!line_is_cancelled(line)) {
        int count;
        if (curl_multi_perform(line->multi, &count) != CURLM_OK)
            return CURLE_FAILED_INIT;
        const CURLMsg *done = curl_multi_info_read(line->multi, &count);
        if (done)
            return done->data.result;
        line_use_wait(line);
        if (curl_multi_poll(line->multi, NULL, 0, LINE_CANCEL_CHECK_INTERVAL / MILLISECOND, NULL) !=
            CURLM_OK)
            return CURLE_FAILED_INIT;
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

CURLcode line_transfer(Line *line)
{
    CURLcode code = line_run(line);
    curl_multi_remove_handle(line->multi, line->curl);
    return code;
}

CURLcode line_connect(Line *line, const char *url, bool tunnel)
{
    line_close(line);
    if (!line_open(line, url))
        return CURLE_FAILED_INIT;
    curl_easy_setopt(line->curl, CURLOPT_HTTPPROXYTUNNEL, (long)tunnel);
    curl_easy_setopt(line->curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    return line_only_connect(line);
}

CURLcode line_only_connect(Line *line)
{
    curl_easy_setopt(line->curl, CURLOPT_CONNECT_ONLY, 1L);
    /* The handle stays in the multi handle, since taking it out would close the connection. */
    return line_run(line);
}

curl_socket_t line_socket(const Line *line)
{
    curl_socket_t fd = CURL_SOCKET_BAD;
    if (line->curl)
        curl_easy_getinfo(line->curl, CURLINFO_ACTIVESOCKET, &fd);
    return fd;
}

CURLcode line_await(Line *line, short event, int64_t deadline)
{
    int64_t left = deadline - g_get_monotonic_time();
    if (left <= 0)
        return CURLE_OPERATION_TIMEDOUT;
    if (line_is_cancelled(line))
        return CURLE_ABORTED_BY_CALLBACK;
    int wait = (int)(MIN(left, LINE_CANCEL_CHECK_INTERVAL) / MILLISECOND) + 1;
    line_use_wait(line);
    poll(&(struct pollfd){.fd = line_socket(line), .events = event}, 1, wait);
    return CURLE_OK;
}

CURLcode line_send(Line *line, Span bytes, int64_t deadline)
{
    CURLcode code = CURLE_OK;
    while (code == CURLE_OK && bytes.length > 0) {
        size_t sent = 0;
        code = curl_easy_send(line->curl, bytes.data, bytes.length, &sent);
        bytes = (Span){bytes.data + sent, bytes.length - sent};
        if (code == CURLE_AGAIN || (code == CURLE_OK && bytes.length > 0))
            code = line_await(line, POLLOUT, deadline);
    }
    return code;
}

CURLcode line_await_refusal(Line *line)
{
    struct pollfd watch = {.fd = line_socket(line), .events = POLLIN};
    int64_t deadline = g_get_monotonic_time() + REFUSAL_TIME;
    while (line->handshake.certificate_asked && g_get_monotonic_time() < deadline) {
        char byte;
        size_t length;
        poll(&watch, 1, LINE_CANCEL_CHECK_INTERVAL / MILLISECOND);
        CURLcode code = curl_easy_recv(line->curl, &byte, 1, &length);
        if (code == CURLE_RECV_ERROR || (code == CURLE_OK && length == 0))
            return CURLE_SEND_ERROR;
        if (code != CURLE_AGAIN)
            return code;
    }
    return CURLE_OK;
}

long line_number(const Line *line, CURLINFO what)
{
    long number = 0;
    if (line->curl)
        curl_easy_getinfo(line->curl, what, &number);
    return number;
}
