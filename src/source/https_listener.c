#include "source/https_listener.h"

#include "util/clock.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

/* Each connection holds a reference, since libevent lets go of them after the listener is freed. */
struct HttpsListener {
    HttpsLimits limits;
    HttpsHandler handle;
    void *owner;

    SSL_CTX *tls;
    struct evhttp *http;
    struct evconnlistener *socket; /* owned by `http` */
    struct event *ticker;
    uint16_t port;
    unsigned connections;
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static void accept_if_there_is_room(HttpsListener *listener)
{
    if (!listener->socket)
        return;
    if (listener->connections < listener->limits.max_connections)
        evconnlistener_enable(listener->socket);
    else
        evconnlistener_disable(listener->socket);
}

/* Out of descriptors, libevent would spin on accept(). The next tick tries again. */
static void on_accept_failed(struct evconnlistener *socket, G_GNUC_UNUSED void *http)
{
    evconnlistener_disable(socket);
}

static void on_tick(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *listener)
{
    accept_if_there_is_room(listener);
}

static void on_session_freed(G_GNUC_UNUSED void *session, void *data,
                             G_GNUC_UNUSED CRYPTO_EX_DATA *slots, G_GNUC_UNUSED int slot,
                             G_GNUC_UNUSED long number, G_GNUC_UNUSED void *pointer)
{
    HttpsListener *listener = data;
    if (!listener)
        return;
    listener->connections--;
    accept_if_there_is_room(listener);
    g_rc_box_release(listener);
}

static void *new_session_slot(G_GNUC_UNUSED void *unused)
{
    return GINT_TO_POINTER(SSL_get_ex_new_index(0, NULL, NULL, NULL, on_session_freed));
}

/* evhttp says nothing when a connection ends without a request, but OpenSSL does. */
static bool count_until_freed(HttpsListener *listener, SSL *session)
{
    static GOnce slot = G_ONCE_INIT;
    if (!SSL_set_ex_data(session, GPOINTER_TO_INT(g_once(&slot, new_session_slot, NULL)), listener))
        return false;
    g_rc_box_acquire(listener);
    listener->connections++;
    accept_if_there_is_room(listener);
    return true;
}

static struct bufferevent *on_connection(struct event_base *loop, void *data)
{
    HttpsListener *listener = data;
    SSL *session = SSL_new(listener->tls);
    struct bufferevent *stream = NULL;
    if (session && count_until_freed(listener, session))
        stream = bufferevent_openssl_socket_new(loop, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                                BEV_OPT_CLOSE_ON_FREE);
    /* Given NULL, evhttp would serve this connection without TLS. */
    if (!stream)
        g_error("out of memory for a TLS connection");
    return stream;
}

static void on_request(struct evhttp_request *request, void *data)
{
    HttpsListener *listener = data;
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    const char *body = (const char *)evbuffer_pullup(input, -1);
    listener->handle(request, body ? (Span){body, evbuffer_get_length(input)} : span_of(""),
                     listener->owner);
}

static bool prepare_tls(HttpsListener *listener, const HttpsOptions *options, GError **error)
{
    listener->tls = SSL_CTX_new(TLS_server_method());
    if (!listener->tls || !SSL_CTX_set_min_proto_version(listener->tls, TLS1_2_VERSION) ||
        !SSL_CTX_use_cert_and_key(listener->tls, options->certificate, options->key, NULL, true))
        return fail(error, "cannot use the server's certificate and key: %s",
                    ERR_reason_error_string(ERR_get_error()));
    /* Many senders close without saying so in TLS; HTTP's own framing shows a cut request. */
    SSL_CTX_set_options(listener->tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return true;
}

static bool prepare_http(HttpsListener *listener, struct event_base *loop, GError **error)
{
    listener->http = evhttp_new(loop);
    listener->ticker = event_new(loop, -1, EV_PERSIST, on_tick, listener);
    if (!listener->http || !listener->ticker ||
        event_add(listener->ticker, &(struct timeval){.tv_sec = 1}) != 0)
        return fail_errno(error, "cannot start a listener");

    const HttpsLimits *limits = &listener->limits;
    struct timeval idle_time = {limits->idle_time / SECOND, limits->idle_time % SECOND};
    evhttp_set_timeout_tv(listener->http, &idle_time);
    evhttp_set_max_body_size(listener->http, (ev_ssize_t)limits->max_body_size);
    evhttp_set_max_headers_size(listener->http, (ev_ssize_t)limits->max_header_size);
    /* Closing on a sender that is still writing would hide the 413 from it. */
    evhttp_set_flags(listener->http, EVHTTP_SERVER_LINGERING_CLOSE);
    evhttp_set_allowed_methods(listener->http, EVHTTP_REQ_POST);
    evhttp_set_bevcb(listener->http, on_connection, listener);
    evhttp_set_gencb(listener->http, on_request, listener);
    return true;
}

static bool bind_socket(HttpsListener *listener, struct event_base *loop, const char *text,
                        GError **error)
{
    Address address;
    int length = sizeof address;
    if (evutil_parse_sockaddr_port(text, &address.any, &length) != 0)
        return fail(error, "\"%s\" is not an address such as 127.0.0.1:8443", text);

    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *socket =
        evconnlistener_new_bind(loop, NULL, NULL, flags, SOMAXCONN, &address.any, length);
    if (!socket)
        return fail_errno(error, "cannot listen on %s", text);

    /* Connections inherit TCP_NODELAY; without it a reply's body waits on its head's TCP ACK. */
    int fd = evconnlistener_get_fd(socket);
    if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        getsockname(fd, &address.any, &(socklen_t){sizeof address}) != 0 ||
        !evhttp_bind_listener(listener->http, socket)) {
        fail_errno(error, "cannot set up the socket on %s", text);
        evconnlistener_free(socket);
        return false;
    }
    evconnlistener_set_error_cb(socket, on_accept_failed);
    listener->socket = socket;
    listener->port =
        ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
    return true;
}

HttpsListener *https_listener_new(struct event_base *loop, const HttpsOptions *options,
                                  GError **error)
{
    HttpsListener *listener = g_rc_box_new0(HttpsListener);
    listener->limits = options->limits;
    listener->handle = options->handle;
    listener->owner = options->owner;
    if (prepare_tls(listener, options, error) && prepare_http(listener, loop, error) &&
        bind_socket(listener, loop, options->address, error))
        return listener;
    https_listener_free(listener);
    return NULL;
}

void https_listener_free(HttpsListener *listener)
{
    listener->socket = NULL;
    g_clear_pointer(&listener->ticker, event_free);
    g_clear_pointer(&listener->http, evhttp_free);
    SSL_CTX_free(listener->tls);
    g_rc_box_release(listener);
}

uint16_t https_listener_port(const HttpsListener *listener)
{
    return listener->port;
}

void https_reply(HttpsExchange *exchange, int status, const char *content_type, Span body)
{
    evhttp_add_header(evhttp_request_get_output_headers(exchange), "Content-Type", content_type);
    evbuffer_add(evhttp_request_get_output_buffer(exchange), body.data, body.length);
    evhttp_send_reply(exchange, status, NULL, NULL);
}
