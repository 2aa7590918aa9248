#include "listen/https_listener.h"

#include "util/clock.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

#define TOO_SLOW                                                                                   \
    "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n"        \
    "The request took too long to arrive.\n"
#define TIME_TO_SAY_SO (200 * MILLISECOND)

struct HttpsListener {
    HttpsLimits limits;
    HttpsHandler handle;
    void *owner;

    SSL_CTX *tls; /* NULL for plain HTTP */
    struct evhttp *http;
    struct evconnlistener *socket; /* owned by `http` */
    struct event *ticker;
    uint16_t port;
    GHashTable *peers; /* from a stream to its Peer */
};

typedef enum {
    PEER_NEW,
    PEER_SILENT,
    PEER_ASKING,
    PEER_WAITING, /* for its reply */
    PEER_REFUSED,
} PeerState;

/* What evhttp does not keep for a connection: a count, and a deadline. */
typedef struct {
    HttpsListener *listener;
    struct bufferevent *stream;
    struct evhttp_connection *connection;
    struct event *timer;
    PeerState state;
} Peer;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static void accept_if_there_is_room(HttpsListener *listener)
{
    if (!listener->socket)
        return;
    if (g_hash_table_size(listener->peers) < listener->limits.max_connections)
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

static struct timeval timeval_of(int64_t duration)
{
    return (struct timeval){duration / SECOND, duration % SECOND};
}

static void peer_enter(Peer *peer, PeerState state, int64_t time_allowed)
{
    struct timeval time = timeval_of(time_allowed);
    peer->state = state;
    if (time_allowed > 0)
        evtimer_add(peer->timer, &time);
    else
        evtimer_del(peer->timer);
}

static void on_bytes(G_GNUC_UNUSED struct evbuffer *input, const struct evbuffer_cb_info *change,
                     void *data)
{
    Peer *peer = data;
    if (change->n_added > 0 && peer->state == PEER_SILENT)
        peer_enter(peer, PEER_ASKING, peer->listener->limits.request_time);
}

static void peer_free(void *data)
{
    Peer *peer = data;
    evbuffer_remove_cb(bufferevent_get_input(peer->stream), on_bytes, peer);
    bufferevent_decref(peer->stream);
    event_free(peer->timer);
    g_free(peer);
}

static void on_closed(G_GNUC_UNUSED struct evhttp_connection *connection, void *data)
{
    Peer *peer = data;
    HttpsListener *listener = peer->listener;
    g_hash_table_remove(listener->peers, peer->stream);
    accept_if_there_is_room(listener);
}

/* Before a whole request has come, libevent 2.1 shows a connection only as the argument of its
 * stream's callbacks. It clears them if it has given the connection up. */
static void peer_follow(Peer *peer)
{
    void *connection = NULL;
    bufferevent_getcb(peer->stream, NULL, NULL, NULL, &connection);
    if (!connection) {
        on_closed(NULL, peer);
        return;
    }
    peer->connection = connection;
    evhttp_connection_set_closecb(connection, on_closed, peer);
    peer_enter(peer, PEER_SILENT, peer->listener->limits.request_time);
}

static void peer_refuse(Peer *peer)
{
    bufferevent_setcb(peer->stream, NULL, NULL, NULL, NULL);
    bufferevent_write(peer->stream, TOO_SLOW, strlen(TOO_SLOW));
    bufferevent_enable(peer->stream, EV_WRITE);
    peer_enter(peer, PEER_REFUSED, TIME_TO_SAY_SO);
}

static void on_peer_timer(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Peer *peer = data;
    if (peer->state == PEER_NEW)
        peer_follow(peer);
    else if (peer->state == PEER_ASKING)
        peer_refuse(peer);
    else
        evhttp_connection_free(peer->connection);
}

static struct bufferevent *stream_new(struct event_base *loop, SSL_CTX *tls)
{
    if (!tls)
        return bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    SSL *session = SSL_new(tls);
    return session ? bufferevent_openssl_socket_new(loop, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                                    BEV_OPT_CLOSE_ON_FREE)
                   : NULL;
}

static struct bufferevent *on_connection(struct event_base *loop, void *data)
{
    HttpsListener *listener = data;
    Peer *peer = g_new0(Peer, 1);
    peer->listener = listener;
    peer->stream = stream_new(loop, listener->tls);
    peer->timer = evtimer_new(loop, on_peer_timer, peer);
    /* Given NULL, evhttp would serve this connection without TLS. */
    if (!peer->stream || !peer->timer)
        g_error("out of memory for a connection");

    bufferevent_incref(peer->stream);
    evbuffer_add_cb(bufferevent_get_input(peer->stream), on_bytes, peer);
    event_active(peer->timer, EV_TIMEOUT, 0);
    g_hash_table_insert(listener->peers, peer->stream, peer);
    accept_if_there_is_room(listener);
    return peer->stream;
}

static void on_replied(G_GNUC_UNUSED struct evhttp_request *request, void *data)
{
    Peer *peer = data;
    peer_enter(peer, PEER_SILENT, peer->listener->limits.request_time);
}

static void on_request(struct evhttp_request *request, void *data)
{
    HttpsListener *listener = data;
    Peer *peer = g_hash_table_lookup(
        listener->peers, evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    peer_enter(peer, PEER_WAITING, 0);
    evhttp_request_set_on_complete_cb(request, on_replied, peer);

    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    const char *body = (const char *)evbuffer_pullup(input, -1);
    listener->handle(request, body ? (Span){body, evbuffer_get_length(input)} : span_of(""),
                     listener->owner);
}

static bool prepare_tls(HttpsListener *listener, const Certificate *certificate, GError **error)
{
    if (!certificate)
        return true;
    listener->tls = SSL_CTX_new(TLS_server_method());
    if (!listener->tls || !SSL_CTX_set_min_proto_version(listener->tls, TLS1_2_VERSION) ||
        !SSL_CTX_use_cert_and_key(listener->tls, certificate->x509, certificate->key,
                                  certificate->chain, true))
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
    struct timeval idle_time = timeval_of(limits->idle_time);
    evhttp_set_timeout_tv(listener->http, &idle_time);
    evhttp_set_max_body_size(listener->http, (ev_ssize_t)limits->max_body_size);
    evhttp_set_max_headers_size(listener->http, (ev_ssize_t)limits->max_header_size);
    /* Closing on a sender that is still writing would hide the 413 from it. */
    evhttp_set_flags(listener->http, EVHTTP_SERVER_LINGERING_CLOSE);
    evhttp_set_allowed_methods(listener->http, EVHTTP_REQ_POST | limits->other_methods);
    evhttp_set_bevcb(listener->http, on_connection, listener);
    evhttp_set_gencb(listener->http, on_request, listener);
    return true;
}

static bool is_loopback(const Address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static bool bind_socket(HttpsListener *listener, struct event_base *loop, const char *text,
                        GError **error)
{
    Address address;
    int length = sizeof address;
    if (evutil_parse_sockaddr_port(text, &address.any, &length) != 0)
        return fail(error, "\"%s\" is not an address such as 127.0.0.1:8443", text);
    if (!listener->tls && !is_loopback(&address))
        return fail(error,
                    "%s can be reached from other machines, so it needs TLS: give a certificate "
                    "and a key, or listen on 127.0.0.1",
                    text);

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
    HttpsListener *listener = g_new0(HttpsListener, 1);
    listener->peers = g_hash_table_new_full(NULL, NULL, NULL, peer_free);
    listener->limits = options->limits;
    listener->handle = options->handle;
    listener->owner = options->owner;
    if (prepare_tls(listener, options->certificate, error) && prepare_http(listener, loop, error) &&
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
    g_hash_table_unref(listener->peers);
    SSL_CTX_free(listener->tls);
    g_free(listener);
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
