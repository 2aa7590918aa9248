#include "config.h"

#include "transport/http.h"

#include "transport/http_trouble.h"
#include "transport/tls.h"
#include "util/buffer.h"
#include "util/clock.h"

#define MAX_REPLY_SIZE ((size_t)HTTP_MAX_REPLY_MEGABYTES * 1024 * 1024)
#define MAX_HEAD_SIZE ((size_t)HTTP_MAX_HEAD_KILOBYTES * 1024)
#define MAX_CONNECT_TIME (30 * SECOND)
#define CANCEL_CHECK_INTERVAL (200 * MILLISECOND)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

struct Http {
    SessionOptions options;
    CURLM *multi;
    CURL *curl;
    TlsCache *tls;
    struct curl_slist *headers;
    GString *reply;
    char error_text[CURL_ERROR_SIZE];

    /* Of the post in hand. */
    const HttpBody *body;
    size_t body_offset;
    Span piece; /* what is left of it */
    size_t head_size;
    bool in_head;
    unsigned attempts;
    bool written;
    bool repeated;
    Handshake handshake;
};

static bool is_address(const char *text, const char *const *schemes)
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

static bool is_proxy(const char *text)
{
    static const char *const schemes[] = {"http",   "https",   "socks4", "socks4a",
                                          "socks5", "socks5h", NULL};
    g_autofree char *address = g_strconcat(strstr(text, "://") ? "" : "http://", text, NULL);
    return is_address(address, schemes);
}

/* Neither address is quoted, since either may hold a password. */
bool http_check(const Destination *destination, const char **key, GError **error)
{
    static const char *const schemes[] = {"http", "https", NULL};
    *key = "URL";
    if (!*destination->url)
        return fail(error, "there is no URL; add the address that the registry gave you");
    if (!is_address(destination->url, schemes))
        return fail(error, "the URL is not a web address; write it as https://host/path or "
                           "http://host/path, with no spaces");
    *key = "Proxy";
    if (*destination->proxy && !is_proxy(destination->proxy))
        return fail(error, "the Proxy is not an address; write it as http://host:port");
    return tls_check(destination, key, error);
}

static size_t on_body_wanted(char *buffer, size_t size, size_t count, void *data)
{
    Http *http = data;
    if (http->piece.length == 0 && http->body_offset < http->body->length)
        http->piece = http->body->piece_at(http->body->source, http->body_offset);
    size_t length = MIN(size * count, http->piece.length);
    memcpy(buffer, http->piece.data, length);
    http->piece = (Span){http->piece.data + length, http->piece.length - length};
    http->body_offset += length;
    return length;
}

/* libcurl only ever goes back to the start, to post again. */
static int on_rewind(void *data, curl_off_t offset G_GNUC_UNUSED, int origin G_GNUC_UNUSED)
{
    Http *http = data;
    http->body_offset = 0;
    http->piece = span_of(NULL);
    return CURL_SEEKFUNC_OK;
}

static size_t on_head_line(char *bytes, size_t size, size_t count, void *data)
{
    Http *http = data;
    Span line = {bytes, size * count};
    if (span_starts_with(line, "HTTP/"))
        http->in_head = true;
    else if (span_is(line, "\r\n") || span_is(line, "\n"))
        http->in_head = false;
    http->head_size += line.length;
    return http->head_size <= MAX_HEAD_SIZE ? line.length : 0;
}

static size_t on_reply_bytes(char *bytes, size_t size, size_t count, void *data)
{
    Http *http = data;
    size_t length = size * count;
    if (length > MAX_REPLY_SIZE - http->reply->len)
        return 0;
    string_append_span(http->reply, (Span){bytes, length});
    return length;
}

static int on_progress(void *data, curl_off_t to_receive G_GNUC_UNUSED,
                       curl_off_t received G_GNUC_UNUSED, curl_off_t to_send, curl_off_t sent)
{
    Http *http = data;
    http->written |= sent > 0 && sent == to_send;
    return 0;
}

/* libcurl posts again, without saying so, when a kept-alive connection dies before the reply. */
static int on_attempt(void *data, char *address G_GNUC_UNUSED, char *own_address G_GNUC_UNUSED,
                      int port G_GNUC_UNUSED, int own_port G_GNUC_UNUSED)
{
    Http *http = data;
    http->attempts++;
    http->repeated = http->written;
    return CURL_PREREQFUNC_OK;
}

static long milliseconds(int64_t duration)
{
    return (long)CLAMP(duration / MILLISECOND, 1, INT_MAX);
}

static void set_route(CURL *curl, const Destination *destination)
{
    curl_easy_setopt(curl, CURLOPT_URL, destination->url);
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

static void set_exchange(Http *http)
{
    CURL *curl = http->curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, http->headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->error_text);
    curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)MAX_REPLY_SIZE);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_body_wanted);
    curl_easy_setopt(curl, CURLOPT_READDATA, http);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_rewind);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, http);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_head_line);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_attempt);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, http);
}

Http *http_open(const SessionOptions *options, const char *const *headers)
{
    Http *http = g_new0(Http, 1);
    http->options = *options;
    http->reply = g_string_new(NULL);
    /* Without this, a large body waits a second for a "100 Continue" that may never come. */
    http->headers = curl_slist_append(NULL, "Expect:");
    for (; *headers; headers++)
        http->headers = curl_slist_append(http->headers, *headers);
    return http;
}

/* Put off until the first post: the handles take descriptors, which can run out for a while. */
static bool make_handles(Http *http)
{
    if (!http->multi)
        http->multi = curl_multi_init();
    if (!http->multi || !(http->curl = curl_easy_init()))
        return false;
    set_route(http->curl, http->options.destination);
    set_exchange(http);
    http->tls = tls_attach(http->curl, http->options.destination, &http->handshake);
    return true;
}

void http_close(Http *http)
{
    curl_multi_cleanup(http->multi);
    curl_easy_cleanup(http->curl);
    g_clear_pointer(&http->tls, tls_release);
    curl_slist_free_all(http->headers);
    string_free(http->reply);
    g_free(http);
}

static bool is_cancelled(const Http *http)
{
    return http->options.cancelled && atomic_load(http->options.cancelled);
}

static CURLcode await_transfer(Http *http)
{
    while (!is_cancelled(http)) {
        int count;
        if (curl_multi_perform(http->multi, &count) != CURLM_OK)
            return CURLE_FAILED_INIT;
        const CURLMsg *done = curl_multi_info_read(http->multi, &count);
        if (done)
            return done->data.result;
        if (curl_multi_poll(http->multi, NULL, 0, CANCEL_CHECK_INTERVAL / MILLISECOND, NULL) !=
            CURLM_OK)
            return CURLE_FAILED_INIT;
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

/* libcurl takes a reply that ends inside its head for a whole one with an empty body, and blames a
 * header of over 100 KB on a lack of memory. */
static CURLcode correct_for_unfinished_head(CURLcode code)
{
#if CURL_AT_LEAST_VERSION(8, 6, 0)
    if (code == CURLE_TOO_LARGE)
        return CURLE_FILESIZE_EXCEEDED;
#endif
    if (code == CURLE_OUT_OF_MEMORY)
        return CURLE_FILESIZE_EXCEEDED;
    return code == CURLE_OK ? CURLE_PARTIAL_FILE : code;
}

/* curl_easy_perform() would look for a cancellation only once a second, and polls once more. */
static CURLcode transfer(Http *http)
{
    g_string_truncate(http->reply, 0);
    http->error_text[0] = '\0';
    http->head_size = 0;
    http->in_head = false;
    on_rewind(http, 0, SEEK_SET);
    if (curl_multi_add_handle(http->multi, http->curl) != CURLM_OK)
        return CURLE_FAILED_INIT;
    CURLcode code = await_transfer(http);
    curl_multi_remove_handle(http->multi, http->curl);
    return http->in_head ? correct_for_unfinished_head(code) : code;
}

static long number_of(const Http *http, CURLINFO what)
{
    long number = 0;
    curl_easy_getinfo(http->curl, what, &number);
    return number;
}

/* libcurl 7.88 counts dead connections over a handle's whole life, and at every sixth gives up
 * without reconnecting. */
static bool skipped_reconnecting(const Http *http, CURLcode code)
{
    return code == CURLE_SEND_ERROR && http->attempts == 1 &&
           number_of(http, CURLINFO_NUM_CONNECTS) == 0 &&
           number_of(http, CURLINFO_HEADER_SIZE) == 0;
}

static int64_t retry_after(const Http *http)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 0, DAY / SECOND) * SECOND;
}

static void judge_failure(const Http *http, CURLcode code, Outcome *outcome)
{
    const char *distrust = http->handshake.distrust;
    HttpFailure failure = {
        .code = distrust ? CURLE_PEER_FAILED_VERIFICATION : code,
        .text = distrust ? distrust : http->error_text,
        .system_error = (int)number_of(http, CURLINFO_OS_ERRNO),
        .status = number_of(http, CURLINFO_RESPONSE_CODE),
        .proxy_status = number_of(http, CURLINFO_HTTP_CONNECTCODE),
        .certificate_asked = http->handshake.certificate_asked,
        .connected = http->attempts > 0,
        .through_proxy = *http->options.destination->proxy != '\0',
    };
    http_judge_failure(&failure, outcome);
}

bool http_post(Http *http, const HttpBody *body, Parcel *parcel, HttpReply *reply)
{
    Outcome *outcome = &parcel->outcome;
    if (!http->curl && !make_handles(http)) {
        http_judge_failure(&(HttpFailure){.code = CURLE_FAILED_INIT, .text = ""}, outcome);
        return false;
    }
    http->body = body;
    http->attempts = 0;
    http->written = http->repeated = false;
    http->handshake = (Handshake){0};
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    /* Handed over whole, a small body goes out in one write with the headers. */
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, body->whole);

    CURLcode code = transfer(http);
    if (skipped_reconnecting(http, code))
        code = transfer(http);
    outcome->transmitted = http->written;
    outcome->retry_after = retry_after(http);
    if (code != CURLE_OK)
        judge_failure(http, code, outcome);
    bool unanswered = code != CURLE_OK && outcome->verdict == VERDICT_TRY_LATER;
    if (http->repeated || (unanswered && outcome->transmitted))
        log_line(http->options.log,
                 "possible duplicate: message %s went out but its connection ended before the "
                 "answer, so it is sent again",
                 parcel->message->control_id);
    if (code != CURLE_OK)
        return false;

    buffer_fit(http->reply);
    char *content_type = NULL;
    curl_easy_getinfo(http->curl, CURLINFO_CONTENT_TYPE, &content_type);
    *reply = (HttpReply){number_of(http, CURLINFO_RESPONSE_CODE), span_of_string(http->reply),
                         content_type ? content_type : ""};
    return true;
}

void http_forget_reply(Http *http)
{
    buffer_recycle(&http->reply);
}
