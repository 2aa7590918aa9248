/* Takes POST requests over TLS, on an event loop that the caller runs. Every call belongs on that
 * loop's thread, and SIGPIPE must be ignored. */
#pragma once

#include "util/error.h"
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
    unsigned max_connections; /* later ones wait in the kernel's queue */
} HttpsLimits;

/* Must see to one https_reply(), now or later. `body` is good until then. */
typedef void (*HttpsHandler)(HttpsExchange *exchange, Span body, void *owner);

typedef struct {
    const char *address; /* numeric, with a port unless the kernel is to choose one */
    X509 *certificate;
    EVP_PKEY *key;
    HttpsLimits limits;
    HttpsHandler handle;
    void *owner;
} HttpsOptions;

/* Of what `options` points to, only `owner` has to outlive the call. */
HttpsListener *https_listener_new(struct event_base *loop, const HttpsOptions *options,
                                  GError **error);

/* Reply to every exchange first, and free the loop afterwards. */
void https_listener_free(HttpsListener *listener);

uint16_t https_listener_port(const HttpsListener *listener);

/* Ends the exchange. Safe even if the sender has gone. */
void https_reply(HttpsExchange *exchange, int status, const char *content_type, Span body);
