/* Takes HTTP requests over TLS, on an event loop that the caller runs. Every call belongs on that
 * loop's thread, and SIGPIPE must be ignored. */
#pragma once

#include "listen/port.h"
#include "util/text.h"

#include <event2/event.h>
#include <event2/http.h>
#include <openssl/ssl.h>
#include <stdint.h>

typedef struct HttpsListener HttpsListener;

/* A request that waits for its reply. */
typedef struct evhttp_request HttpsExchange;

typedef struct {
    size_t max_body_size;     /* more gets 413 */
    size_t max_header_size;   /* more gets 400 */
    int64_t idle_time;        /* a connection that is silent for this long is closed */
    int64_t request_time;     /* to begin a request, and again to finish it (408); 0 for no limit */
    uint16_t other_methods;   /* than POST, such as EVHTTP_REQ_GET; the rest get 501 */
    unsigned max_connections; /* later ones wait in the kernel's queue */
} HttpsLimits;

/* Must see to one https_reply(), now or later. `body` is good until then. */
typedef void (*HttpsHandler)(HttpsExchange *exchange, Span body, void *owner);

typedef struct {
    const char *address;            /* numeric, with a port unless the kernel is to choose one */
    const Certificate *certificate; /* NULL for plain HTTP, which only loopback may have */
    HttpsLimits limits;
    HttpsHandler handle;
    void *owner;
} HttpsOptions;

/* Of what `options` points to, only `owner` has to outlive the call. */
HttpsListener *https_listener_new(struct event_base *loop, const HttpsOptions *options,
                                  GError **error);

/* For a Protocol's `open`. The port's address, certificate and limits on connections apply in place
 * of those in `options`, and requests count against the allowance (see allowance.h). */
HttpsListener *https_listener_on_port(Port *port, struct evconnlistener *socket,
                                      const HttpsOptions *options, GError **error);

/* For open connections too. */
void https_listener_limit_body(HttpsListener *listener, size_t max_body_size);

/* Reply to every exchange first, and free the loop afterwards. */
void https_listener_free(HttpsListener *listener);

uint16_t https_listener_port(const HttpsListener *listener);

/* On a port, and good until the loop's next turn; NULL if the sender has gone. `*tls` is NULL if
 * the port is plain. */
Caller *https_caller(const HttpsListener *listener, HttpsExchange *exchange, SSL **tls);

/* Of the request; NULL if it has none. */
const char *https_header(HttpsExchange *exchange, const char *name);

/* Frees the body of the request before its reply. */
void https_drop_body(HttpsExchange *exchange);

/* To the reply. */
void https_add_header(HttpsExchange *exchange, const char *name, const char *value);

/* Ends the exchange. Safe even if the sender has gone. */
void https_reply(HttpsExchange *exchange, int status, const char *content_type, Span body);
