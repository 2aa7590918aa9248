#include "config.h"

#include "alert/channel.h"

static size_t discard(G_GNUC_UNUSED char *bytes, size_t size, size_t count,
                      G_GNUC_UNUSED void *data)
{
    return size * count;
}

static bool post(Line *line, Dispatch dispatch, GError **error)
{
    g_autoptr(CurlList) headers = curl_slist_append(NULL, "Content-Type: application/json");
    headers = curl_slist_append(headers, "Expect:");
    curl_easy_setopt(line->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(line->curl, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(line->curl, CURLOPT_POSTFIELDS, dispatch.letter->json->str);
    curl_easy_setopt(line->curl, CURLOPT_WRITEFUNCTION, discard);
    CURLcode code = line_transfer(line);
    if (code != CURLE_OK)
        return channel_fail(line, code, "webhook, webhook_ca_file and webhook_proxy", error);
    long status = line_number(line, CURLINFO_RESPONSE_CODE);
    return status / 100 == 2 || fail(error, "the server answered HTTP %ld; check webhook", status);
}

static bool send_webhook(Dispatch dispatch, GError **error)
{
    const AlertSettings *settings = dispatch.settings;
    Call call = {settings->webhook, settings->webhook_ca_file, settings->webhook_proxy,
                 "webhook_ca_file", post};
    return channel_call(call, dispatch, error);
}

static bool is_set(const AlertSettings *settings)
{
    return settings->webhook != NULL;
}

const Channel webhook_channel = {"webhook", is_set, send_webhook};
