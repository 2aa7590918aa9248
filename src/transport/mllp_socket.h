/* Frames over a line's bare connection. Deadlines are on the monotonic clock. Calls fail with
 * libcurl's codes: CURLE_OPERATION_TIMEDOUT at the deadline, CURLE_ABORTED_BY_CALLBACK when
 * cancelled, and CURLE_GOT_NOTHING once the peer has hung up. */
#pragma once

#include "transport/line.h"
#include "transport/mllp_frame.h"

#define MLLP_MAX_REPLY_MEGABYTES 16

/* Starts as {.line = {.options = ...}}. */
typedef struct {
    Line line;
    MllpReader reader;
    size_t received; /* since it last wrote; too much gives CURLE_FILESIZE_EXCEEDED */
    Span unread;
    char input[CURL_MAX_WRITE_SIZE];
} MllpSocket;

/* Checks the URL, the proxy and the TLS files, as Transport.check does. */
bool mllp_socket_check(const Destination *destination, const char **key, GError **error);

/* Whether the URL asks for TLS. */
bool mllp_socket_is_secure(const MllpSocket *socket);

/* Whatever the result, the line can tell of it until mllp_socket_close(). */
CURLcode mllp_socket_connect(MllpSocket *socket);
void mllp_socket_close(MllpSocket *socket);

static inline bool mllp_socket_is_open(const MllpSocket *socket)
{
    return socket->line.curl != NULL;
}

CURLcode mllp_socket_write(MllpSocket *socket, Span text, int64_t deadline);

/* A frame that has already come is given even after the deadline. `*frame` is good until the next
 * call. */
CURLcode mllp_socket_read(MllpSocket *socket, Span *frame, int64_t deadline);
