#include "alert/channel.h"

#include "transport/line_trouble.h"
#include "transport/mail_line.h"

const Channel *const channels[CHANNEL_COUNT] = {&mail_channel, &webhook_channel, &command_channel};

unsigned channels_in_use(const AlertSettings *settings)
{
    unsigned bits = 0;
    for (unsigned i = 0; i < CHANNEL_COUNT; i++)
        bits |= (unsigned)channels[i]->is_set(settings) << i;
    return bits;
}

bool channel_call(Call call, Dispatch dispatch, GError **error)
{
    Destination destination = {
        .url = (char *)call.url,
        .ca_file = (char *)span_of(call.ca_file).data,
        .proxy = (char *)span_of(call.proxy).data,
        .timeout = dispatch.settings->timeout,
    };
    const char *key;
    if (!tls_check(&destination, &key, error)) {
        g_prefix_error(error, "%s: ", call.ca_key);
        return false;
    }
    Line line = {.options = {.destination = &destination, .cancelled = dispatch.cancelled}};
    bool sent = line_open(&line, call.url) ? call.converse(&line, dispatch, error)
                                           : fail(error, "ran out of memory or open files");
    mail_line_close(&line);
    return sent;
}

/* libcurl's longer text may quote the URL, which for a webhook is often the secret. */
bool channel_fail(const Line *line, CURLcode code, const char *keys, GError **error)
{
    LineFailure failure = line_failure(line, code, false);
    if (failure.code == CURLE_PEER_FAILED_VERIFICATION)
        return fail(error, "the server's certificate is not trusted (%s); check %s", failure.text,
                    keys);
    if (code == CURLE_COULDNT_CONNECT && failure.system_error)
        return fail(error, "cannot connect (%s); check %s", g_strerror(failure.system_error), keys);
    return fail(error, "%s; check %s", curl_easy_strerror(code), keys);
}
