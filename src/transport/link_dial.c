#include "transport/link_dial.h"

#include "listen/loop.h"
#include "transport/line_trouble.h"
#include "util/clock.h"

#include <errno.h>

#define URL_FORM "write it as smms://host:port"

typedef struct {
    Destination settings; /* a shallow copy */
    Line line;

    /* TLS wants a write that had to wait to be repeated from the same place. */
    char record[LONGEST_RECORD];
    size_t record_length;
} Call;

static const char *after_scheme(const char *url)
{
    return strstr(url, "://") + strlen("://");
}

static bool is_secure(const char *url)
{
    return g_ascii_strncasecmp(url, "smms:", strlen("smms:")) == 0;
}

bool link_check_dialling(const Dialling *dialling, const char *url_key, const char **key,
                         GError **error)
{
    static const char *const schemes[] = {"smms", "smm", NULL};
    *key = url_key;
    if (!*dialling->url)
        return fail(error,
                    "the link needs a line such as \"%s: smms://host:port\" to call the other "
                    "site, or \"Listen: address:port\" to be called",
                    url_key);
    if (!line_is_address(dialling->url, schemes) || !line_has_port(dialling->url))
        return fail(error, "the %s is not an address for the link; " URL_FORM, url_key);
    if (!is_secure(dialling->url) &&
        (*dialling->line->proxy || !line_stays_on_this_machine(dialling->url)))
        return fail(error,
                    "smm:// has no TLS, so it is only for 127.0.0.1, with no Proxy; " URL_FORM);
    return line_check(dialling->line, key, error);
}

static ssize_t result_of(CURLcode code, size_t count)
{
    errno = code == CURLE_AGAIN ? EAGAIN : ECONNRESET;
    return code == CURLE_OK ? (ssize_t)count : -1;
}

static ssize_t send_bytes(void *data, Span bytes)
{
    Call *call = data;
    if (call->record_length == 0) {
        call->record_length = MIN(bytes.length, sizeof call->record);
        memcpy(call->record, bytes.data, call->record_length);
    }
    size_t count = 0;
    CURLcode code = curl_easy_send(call->line.curl, call->record, call->record_length, &count);
    if (code != CURLE_AGAIN)
        call->record_length = 0;
    return result_of(code, count);
}

static ssize_t receive_bytes(void *data, char *room, size_t size)
{
    size_t count = 0;
    CURLcode code = curl_easy_recv(((Call *)data)->line.curl, room, size, &count);
    return result_of(code, count);
}

static void call_free(void *data)
{
    line_close(&((Call *)data)->line);
    g_free(data);
}

typedef struct {
    Call *call;
    const Hello *hello;
    Channel *channel;
} Handover;

static void hand_to_loop(void *data)
{
    Handover *handover = data;
    WireCarrier carrier = {send_bytes, receive_bytes, call_free, handover->call};
    handover->channel =
        channel_of_call(line_socket(&handover->call->line), carrier, handover->hello);
}

static Channel *dial(const Dialling *dialling, const atomic_bool *cancelled, Outcome *failure,
                     Step *step)
{
    Call *call = g_new0(Call, 1);
    call->settings = *dialling->line;
    call->settings.skip_chain_check &= dialling->hello.sends; /* that is said of a destination */
    call->line.options = (SessionOptions){.destination = &call->settings, .cancelled = cancelled};
    g_autofree char *url = g_strconcat(is_secure(dialling->url) ? "https://" : "http://",
                                       after_scheme(dialling->url), NULL);
    CURLcode code = line_connect(&call->line, url, true);
    if (code != CURLE_OK) {
        LineFailure trouble = line_failure(&call->line, code, false);
        *step = line_judge_failure(&trouble, failure);
        call_free(call);
        return NULL;
    }
    Handover handover = {call, &dialling->hello, NULL};
    loop_run(hand_to_loop, &handover);
    return handover.channel;
}

Channel *link_dial(const Dialling *dialling, const atomic_bool *cancelled, Outcome *failure)
{
    Step step;
    return dial(dialling, cancelled, failure, &step);
}

Contact link_contact(Dialling dialling)
{
    g_autoptr(GError) error = NULL;
    if (!loop_hold(&error))
        return (Contact){false, STEP_CONNECT, g_strdup(error->message)};
    dialling.hello.is_test = true;
    Contact contact = {.step = STEP_REPLY};
    Outcome failure = {0};
    g_autoptr(Channel) channel = dial(&dialling, NULL, &failure, &contact.step);
    if (channel) {
        channel_await(channel, "", g_get_monotonic_time() + dialling.line->timeout + SECOND, NULL);
        channel_hang_up(channel);
        channel_has_ended(channel, &failure);
        contact.passed = channel_is_greeted(channel) && !channel_was_refused(channel);
        contact.step = channel_was_refused(channel) ? STEP_CREDENTIALS : STEP_REPLY;
    }
    loop_release();
    contact.sentence = g_strdup(
        contact.passed ? "the other site knows this one, and has the same Format and Charset"
                       : failure.reason);
    outcome_clear(&failure);
    return contact;
}

/* With no user id, any of several sites may be at the other end. */
char *link_place(const char *address, const char *user_id)
{
    return *user_id ? g_strjoin("\n", "link", address, user_id, NULL) : NULL;
}
