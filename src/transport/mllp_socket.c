#include "transport/mllp_socket.h"

#include "util/buffer.h"
#include "util/clock.h"

#include <poll.h>

#define MAX_REPLY_SIZE ((size_t)MLLP_MAX_REPLY_MEGABYTES * 1024 * 1024)
#define URL_FORM "write it as mllp://host:port, or as mllps://host:port for TLS"

/* The Java SMM writes http://. It ignores the s of https://, but whoever typed it wants TLS. */
static const char *const schemes[] = {"mllp", "mllps", "http", "https", NULL};

bool mllp_socket_check(const Destination *destination, const char **key, GError **error)
{
    *key = "URL";
    if (!*destination->url)
        return fail(error, "there is no URL, and the Java SMM's set-up page never saved one for "
                           "MLLP; " URL_FORM);
    if (!line_is_address(destination->url, schemes))
        return fail(error, "the URL is not an address for MLLP; " URL_FORM);
    if (!line_has_port(destination->url))
        return fail(error, "the URL has no port; ask the registry for it, and " URL_FORM);
    return line_check(destination, key, error);
}

static const char *after_scheme(const MllpSocket *socket)
{
    return strstr(socket->line.options.destination->url, "://");
}

bool mllp_socket_is_secure(const MllpSocket *socket)
{
    return g_ascii_tolower(after_scheme(socket)[-1]) == 's';
}

CURLcode mllp_socket_connect(MllpSocket *socket)
{
    const char *scheme = mllp_socket_is_secure(socket) ? "https" : "http";
    g_autofree char *url = g_strconcat(scheme, after_scheme(socket), NULL);
    mllp_reader_reset(&socket->reader);
    socket->unread = span_of(NULL);
    socket->received = 0;
    return line_connect(&socket->line, url, true);
}

void mllp_socket_close(MllpSocket *socket)
{
    line_close(&socket->line);
    mllp_reader_clear(&socket->reader);
}

CURLcode mllp_socket_write(MllpSocket *socket, Span text, int64_t deadline)
{
    mllp_reader_reset(&socket->reader);
    socket->received = 0;

    /* A small frame goes in one packet, as some peers read only once. A large one is not copied. */
    size_t copied = MIN(text.length, BUFFER_KEPT_SIZE / 2);
    g_autoptr(GString) start = g_string_sized_new(copied + strlen(MLLP_START MLLP_END));
    g_string_append(start, MLLP_START);
    string_append_span(start, (Span){text.data, copied});
    if (copied == text.length)
        return line_send(&socket->line, span_of_string(g_string_append(start, MLLP_END)), deadline);

    CURLcode code = line_send(&socket->line, span_of_string(start), deadline);
    if (code == CURLE_OK)
        code = line_send(&socket->line, (Span){text.data + copied, text.length - copied}, deadline);
    return code == CURLE_OK ? line_send(&socket->line, span_of(MLLP_END), deadline) : code;
}

static CURLcode receive(MllpSocket *socket)
{
    size_t length = 0;
    CURLcode code = curl_easy_recv(socket->line.curl, socket->input, sizeof socket->input, &length);
    if (code != CURLE_OK)
        return code;
    if (length == 0)
        return CURLE_GOT_NOTHING;
    socket->received += length;
    if (socket->received > MAX_REPLY_SIZE)
        return CURLE_FILESIZE_EXCEEDED;
    socket->unread = (Span){socket->input, length};
    return CURLE_OK;
}

CURLcode mllp_socket_read(MllpSocket *socket, Span *frame, int64_t deadline)
{
    CURLcode code = CURLE_OK;
    while (code == CURLE_OK && !mllp_reader_next(&socket->reader, &socket->unread, frame)) {
        code = receive(socket);
        if (code == CURLE_AGAIN)
            code = line_await(&socket->line, POLLIN, deadline);
    }
    return code;
}
