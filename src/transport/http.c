#include "config.h"

#include "transport/http.h"

#include "transport/http_trouble.h"
#include "util/buffer.h"
#include "util/clock.h"

#define CONTENT_TYPE "Content-Type: "
#define MAX_REPLY_SIZE ((size_t)HTTP_MAX_REPLY_MEGABYTES * 1024 * 1024)
#define MAX_HEAD_SIZE ((size_t)HTTP_MAX_HEAD_KILOBYTES * 1024)

struct Http {
    Line line;
    struct curl_slist *headers;
    GString *reply;

    /* Of the post in hand. */
    const HttpBody *body;
    size_t body_offset;
    Span piece; /* what is left of it */
    size_t head_size;
    bool in_head;
    unsigned attempts;
    bool written;
    bool repeated;
    Step failed_step;
};

/* The address is not quoted, since it may hold a password. */
bool http_check(const Destination *destination, const char **key, GError **error)
{
    static const char *const schemes[] = {"http", "https", NULL};
    *key = "URL";
    if (!*destination->url)
        return fail(error, "there is no URL; add the address that the registry gave you");
    if (!line_is_address(destination->url, schemes))
        return fail(error, "the URL is not a web address; write it as https://host/path or "
                           "http://host/path, with no spaces");
    return line_check(destination, key, error);
}

bool http_check_basic(const Destination *destination, const char **key, GError **error)
{
    *key = "User Id";
    return !strchr(destination->user_id, ':') ||
           fail(error, "the User Id holds a colon, which Authentication Method BASIC takes for "
                       "the start of the password; ask the registry for another");
}

char *http_basic_header(const Destination *destination)
{
    g_autofree char *login = g_strconcat(destination->user_id, ":", destination->password, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)login, strlen(login));
    return g_strconcat("Authorization: Basic ", encoded, NULL);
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

static void set_exchange(Http *http)
{
    CURL *curl = http->line.curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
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
    http->line.options = *options;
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
    if (!line_open(&http->line, http->line.options.destination->url))
        return false;
    set_exchange(http);
    return true;
}

void http_close(Http *http)
{
    line_close(&http->line);
    curl_slist_free_all(http->headers);
    string_free(http->reply);
    g_free(http);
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

static CURLcode transfer(Http *http)
{
    g_string_truncate(http->reply, 0);
    http->head_size = 0;
    http->in_head = false;
    on_rewind(http, 0, SEEK_SET);
    CURLcode code = line_transfer(&http->line);
    return http->in_head ? correct_for_unfinished_head(code) : code;
}

/* libcurl 7.88 counts dead connections over a handle's whole life, and at every sixth gives up
 * without reconnecting. */
static bool skipped_reconnecting(const Http *http, CURLcode code)
{
    return code == CURLE_SEND_ERROR && http->attempts == 1 &&
           line_number(&http->line, CURLINFO_NUM_CONNECTS) == 0 &&
           line_number(&http->line, CURLINFO_HEADER_SIZE) == 0;
}

static int64_t retry_after(const Http *http)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(http->line.curl, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 0, DAY / SECOND) * SECOND;
}

static void judge_failure(Http *http, CURLcode code, Outcome *outcome)
{
    LineFailure failure = line_failure(&http->line, code, http->attempts > 0);
    http->failed_step = http_judge_failure(&failure, outcome);
}

/* NULL if the line's headers will do. */
static CurlList *headers_for(const Http *http, const HttpBody *body)
{
    if (!body->id)
        return NULL;
    /* The header's draft standard makes its value a quoted string. */
    g_autofree char *key = g_strdup_printf("Idempotency-Key: \"%s\"", body->id);
    g_autofree char *type = g_strconcat(CONTENT_TYPE, body->content_type, NULL);
    CurlList *headers = curl_slist_append(NULL, key);
    for (const CurlList *usual = http->headers; usual; usual = usual->next) {
        bool replaced = body->content_type && g_str_has_prefix(usual->data, CONTENT_TYPE);
        headers = curl_slist_append(headers, replaced ? type : usual->data);
    }
    return headers;
}

bool http_post(Http *http, const HttpBody *body, const char *control_id, HttpReply *reply,
               Outcome *outcome)
{
    if (!http->line.curl && !make_handles(http)) {
        judge_failure(http, CURLE_FAILED_INIT, outcome);
        return false;
    }
    g_autoptr(CurlList) own_headers = headers_for(http, body);
    curl_easy_setopt(http->line.curl, CURLOPT_HTTPHEADER,
                     own_headers ? own_headers : http->headers);
    http->body = body;
    http->attempts = 0;
    http->written = http->repeated = false;
    curl_easy_setopt(http->line.curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    /* Handed over whole, a small body goes out in one write with the headers. */
    curl_easy_setopt(http->line.curl, CURLOPT_POSTFIELDS, body->whole);

    CURLcode code = transfer(http);
    if (skipped_reconnecting(http, code))
        code = transfer(http);
    outcome->transmitted = http->written;
    outcome->retry_after = retry_after(http);
    if (code != CURLE_OK)
        judge_failure(http, code, outcome);
    bool unanswered = code != CURLE_OK && outcome->verdict == VERDICT_TRY_LATER;
    if (control_id && (http->repeated || (unanswered && outcome->transmitted)))
        line_warn_of_duplicate(&http->line, control_id);
    if (code != CURLE_OK)
        return false;

    buffer_fit(http->reply);
    char *content_type = NULL;
    curl_easy_getinfo(http->line.curl, CURLINFO_CONTENT_TYPE, &content_type);
    *reply = (HttpReply){line_number(&http->line, CURLINFO_RESPONSE_CODE),
                         span_of_string(http->reply), content_type ? content_type : ""};
    return true;
}

Step http_failed_step(const Http *http)
{
    return http->failed_step;
}

void http_forget_reply(Http *http)
{
    buffer_recycle(&http->reply);
}
