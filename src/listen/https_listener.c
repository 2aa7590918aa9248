#include "listen/https_listener.h"

#include "listen/allowance.h"
#include "listen/port.h"
#include "util/clock.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <unistd.h>

#define TOO_SLOW                                                                                   \
    "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n"        \
    "The request took too long to arrive.\n"
#define TIME_TO_SAY_SO (200 * MILLISECOND)
#define TIME_TO_WAIT_FOR_MEMORY (20 * MILLISECOND)

struct HttpsListener {
    HttpsLimits limits;
    HttpsHandler handle;
    void *owner;

    Port *shared; /* if not NULL, it sees to TLS and to the number of connections */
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

    /* On a shared port. */
    Caller *caller;
    Allowance allowance;
    struct event *pause;
} Peer;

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

static size_t most_held(const HttpsListener *listener)
{
    return listener->limits.max_body_size + listener->limits.max_header_size;
}

static void peer_mind_memory(Peer *peer)
{
    if (allowance_may_grow(&peer->allowance))
        return;
    struct timeval time = timeval_of(TIME_TO_WAIT_FOR_MEMORY);
    bufferevent_disable(peer->stream, EV_READ);
    evtimer_add(peer->pause, &time);
}

static void on_pause_over(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Peer *peer = data;
    if (peer->state != PEER_ASKING)
        return;
    bufferevent_enable(peer->stream, EV_READ);
    peer_mind_memory(peer);
}

/* libevent reads into small blocks. Joined only at the end, those of many senders would stay behind
 * as holes as large as the bodies. Joining makes room up to the next power of two. */
static void gather(const Peer *peer, struct evbuffer *input, size_t length_before)
{
    size_t length = evbuffer_get_length(input);
    if (length > ALLOWANCE_FOR_ANYONE && length <= peer->allowance.held &&
        g_bit_storage(length) > g_bit_storage(length_before))
        evbuffer_pullup(input, -1);
}

static void on_bytes(struct evbuffer *input, const struct evbuffer_cb_info *change, void *data)
{
    Peer *peer = data;
    if (change->n_added > 0 && peer->state == PEER_SILENT)
        peer_enter(peer, PEER_ASKING, peer->listener->limits.request_time);
    if (change->n_added > 0 && peer->caller) {
        allowance_set(&peer->allowance,
                      MIN(peer->allowance.held + change->n_added, most_held(peer->listener)));
        gather(peer, input, change->orig_size);
        peer_mind_memory(peer);
    }
}

/* libevent reads the length of a chunk, and what follows a request, without a limit of its own. */
static void peer_limit(Peer *peer)
{
    bufferevent_setwatermark(peer->stream, EV_READ, 0, most_held(peer->listener));
    evhttp_connection_set_max_body_size(peer->connection,
                                        (ev_ssize_t)peer->listener->limits.max_body_size);
}

static void peer_free(void *data)
{
    Peer *peer = data;
    evbuffer_remove_cb(bufferevent_get_input(peer->stream), on_bytes, peer);
    bufferevent_decref(peer->stream);
    event_free(peer->timer);
    event_free(peer->pause);
    if (peer->caller) {
        allowance_set(&peer->allowance, 0);
        caller_free(peer->caller);
    }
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
    peer_limit(peer);
    Port *shared = peer->listener->shared;
    if (!shared) {
        peer_enter(peer, PEER_SILENT, peer->listener->limits.request_time);
        return;
    }
    peer->caller = caller_new(shared, bufferevent_getfd(peer->stream));
    if (peer->caller)
        peer_enter(peer, PEER_SILENT, HANDSHAKE_TIME);
    else
        evhttp_connection_free(connection);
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

static struct bufferevent *stream_new(struct event_base *loop, const HttpsListener *listener)
{
    SSL *session = listener->shared ? port_tls_new(listener->shared) : NULL;
    if (listener->tls && !(session = SSL_new(listener->tls)))
        return NULL;
    return session ? bufferevent_openssl_socket_new(loop, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                                    BEV_OPT_CLOSE_ON_FREE)
                   : bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
}

static struct bufferevent *on_connection(struct event_base *loop, void *data)
{
    HttpsListener *listener = data;
    Peer *peer = g_new0(Peer, 1);
    peer->listener = listener;
    peer->stream = stream_new(loop, listener);
    peer->pause = evtimer_new(loop, on_pause_over, peer);
    peer->timer = evtimer_new(loop, on_peer_timer, peer);
    /* Given NULL, evhttp would serve this connection without TLS. */
    if (!peer->stream || !peer->timer || !peer->pause)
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
    if (peer->caller)
        allowance_set(&peer->allowance, 0);
    peer_enter(peer, PEER_SILENT, peer->listener->limits.request_time);
}

static Peer *peer_of(const HttpsListener *listener, HttpsExchange *exchange)
{
    return g_hash_table_lookup(listener->peers, evhttp_connection_get_bufferevent(
                                                    evhttp_request_get_connection(exchange)));
}

static void on_request(struct evhttp_request *request, void *data)
{
    HttpsListener *listener = data;
    Peer *peer = peer_of(listener, request);
    peer_enter(peer, PEER_WAITING, 0);
    evhttp_request_set_on_complete_cb(request, on_replied, peer);

    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    const char *body = (const char *)evbuffer_pullup(input, -1);
    listener->handle(request, body ? (Span){body, evbuffer_get_length(input)} : span_of(""),
                     listener->owner);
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

static bool bind_socket(HttpsListener *listener, struct event_base *loop, const char *text,
                        GError **error)
{
    SocketAddress address;
    int length = sizeof address;
    if (evutil_parse_sockaddr_port(text, &address.any, &length) != 0)
        return fail(error, "\"%s\" is not an address such as 127.0.0.1:8443", text);
    if (!listener->tls && !host_is_loopback(address_from_socket(&address).host))
        return fail(error,
                    "%s can be reached from other machines, so it needs TLS: give a certificate "
                    "and a key, or listen on 127.0.0.1",
                    text);

    struct evconnlistener *socket = port_bind(loop, address_from_socket(&address), text, error);
    if (!socket)
        return false;
    if (getsockname(evconnlistener_get_fd(socket), &address.any, &(socklen_t){sizeof address}) !=
            0 ||
        !evhttp_bind_listener(listener->http, socket)) {
        fail_errno(error, "cannot set up the socket on %s", text);
        evconnlistener_free(socket);
        return false;
    }
    evconnlistener_set_error_cb(socket, on_accept_failed);
    listener->socket = socket;
    listener->port = address_from_socket(&address).port;
    return true;
}

static HttpsListener *listener_new(const HttpsOptions *options)
{
    HttpsListener *listener = g_new0(HttpsListener, 1);
    listener->peers = g_hash_table_new_full(NULL, NULL, NULL, peer_free);
    listener->limits = options->limits;
    listener->handle = options->handle;
    listener->owner = options->owner;
    return listener;
}

HttpsListener *https_listener_new(struct event_base *loop, const HttpsOptions *options,
                                  GError **error)
{
    HttpsListener *listener = listener_new(options);
    if (options->certificate)
        listener->tls = certificate_serve(options->certificate, error);
    if ((listener->tls || !options->certificate) && prepare_http(listener, loop, error) &&
        bind_socket(listener, loop, options->address, error))
        return listener;
    https_listener_free(listener);
    return NULL;
}

HttpsListener *https_listener_on_port(Port *port, struct evconnlistener *socket,
                                      const HttpsOptions *options, GError **error)
{
    HttpsListener *listener = listener_new(options);
    listener->shared = port;
    if (prepare_http(listener, evconnlistener_get_base(socket), error) &&
        (evhttp_bind_listener(listener->http, socket) || fail_errno(error, "cannot serve HTTP")))
        return listener;
    evconnlistener_free(socket);
    https_listener_free(listener);
    return NULL;
}

void https_listener_limit_body(HttpsListener *listener, size_t max_body_size)
{
    listener->limits.max_body_size = max_body_size;
    GHashTableIter peers;
    g_hash_table_iter_init(&peers, listener->peers);
    for (void *peer; g_hash_table_iter_next(&peers, NULL, &peer);)
        if (((Peer *)peer)->connection)
            peer_limit(peer);
}

/* A reply is only queued for the loop's next turn, which will not come. A sender that missed it
 * would send its message again. */
static void write_last_reply(void *stream, G_GNUC_UNUSED void *peer, G_GNUC_UNUSED void *unused)
{
    struct evbuffer_iovec parts[4];
    int count = evbuffer_peek(bufferevent_get_output(stream), -1, NULL, parts, G_N_ELEMENTS(parts));
    SSL *tls = bufferevent_openssl_get_ssl(stream);
    for (int i = 0; i < MIN(count, (int)G_N_ELEMENTS(parts)); i++) {
        ssize_t written =
            tls ? SSL_write(tls, parts[i].iov_base, (int)parts[i].iov_len)
                : write(bufferevent_getfd(stream), parts[i].iov_base, parts[i].iov_len);
        if (written != (ssize_t)parts[i].iov_len)
            break;
    }
    ERR_clear_error();
}

void https_listener_free(HttpsListener *listener)
{
    listener->socket = NULL;
    g_hash_table_foreach(listener->peers, write_last_reply, NULL);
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

Caller *https_caller(const HttpsListener *listener, HttpsExchange *exchange, SSL **tls)
{
    if (!evhttp_request_get_connection(exchange))
        return NULL;
    const Peer *peer = peer_of(listener, exchange);
    *tls = bufferevent_openssl_get_ssl(peer->stream);
    return peer->caller;
}

const char *https_header(HttpsExchange *exchange, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(exchange), name);
}

void https_drop_body(HttpsExchange *exchange)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(exchange);
    evbuffer_drain(body, evbuffer_get_length(body));
}

void https_add_header(HttpsExchange *exchange, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(exchange), name, value);
}

void https_reply(HttpsExchange *exchange, int status, const char *content_type, Span body)
{
    https_add_header(exchange, "Content-Type", content_type);
    evbuffer_add(evhttp_request_get_output_buffer(exchange), body.data, body.length);
    evhttp_send_reply(exchange, status, NULL, NULL);
}
