/* A libcurl handle aimed at a destination: its name, proxy, TLS and time limits. What is said over
 * the line is the business of HTTP, MLLP or mail. */
#pragma once

#include "transport/tls.h"

#define LINE_CANCEL_CHECK_INTERVAL (200 * MILLISECOND)

typedef struct curl_slist CurlList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CurlList, curl_slist_free_all)

/* Starts as {.options = ...}, and must not move once it is open. */
typedef struct {
    SessionOptions options;
    CURL *curl; /* NULL until line_open() */
    CURLM *multi;
    TlsCache *tls;
    Handshake handshake;
    char error_text[CURL_ERROR_SIZE];
} Line;

/* Whether `text` is scheme://host..., with one of `schemes`: in lower case, ending with NULL. */
bool line_is_address(const char *text, const char *const *schemes);
bool line_has_port(const char *text);

/* Whether its host is localhost or a loopback address, and so may be spoken to without TLS. */
bool line_stays_on_this_machine(const char *url);

/* Checks the proxy and the TLS files, as Transport.check does. */
bool line_check(const Destination *destination, const char **key, GError **error);

/* Makes the handle, without connecting. `url` is https:// for TLS, otherwise http://. Fails when
 * descriptors run out, which counts as CURLE_FAILED_INIT. */
bool line_open(Line *line, const char *url);

/* Hangs up. The line can be opened again. */
void line_close(Line *line);

/* Whether the destination's URL starts with https. */
bool line_is_https(const Line *line);

bool line_is_cancelled(const Line *line);

/* Runs the transfer that the handle is set up for, until it ends or is cancelled. */
CURLcode line_transfer(Line *line);

/* The same, but line_socket() still works afterwards, and a cancelled transfer is not ended until
 * the line is closed or run again. */
CURLcode line_run(Line *line);

/* Closes the line and opens it as a bare connection, for curl_easy_send() and curl_easy_recv().
 * With `tunnel`, a proxy is asked to connect onwards; without, an http:// line ends at it. */
CURLcode line_connect(Line *line, const char *url, bool tunnel);

/* The same for a line that is open, and whose protocol may begin with a login. */
CURLcode line_only_connect(Line *line);

/* CURL_SOCKET_BAD if it is not connected. */
curl_socket_t line_socket(const Line *line);

/* For a bare connection. Deadlines are on the monotonic clock. A wait for an event of poll() may
 * end early: under TLS, a socket that is ready need not have anything for us. */
CURLcode line_await(Line *line, short event, int64_t deadline);
CURLcode line_send(Line *line, Span bytes, int64_t deadline);

/* Under TLS 1.3 a server refuses a client's certificate only after the handshake. Gives a bare
 * connection that was asked for one a moment to hear of that; whatever else comes is dropped.
 * A hang-up, with or without an alert, is CURLE_SEND_ERROR, as if a message had met it. */
CURLcode line_await_refusal(Line *line);

/* One of libcurl's CURLINFO numbers; 0 if the line is closed. */
long line_number(const Line *line, CURLINFO what);
