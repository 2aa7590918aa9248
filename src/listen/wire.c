#include "listen/wire.h"

#include "listen/loop.h"
#include "listen/port.h"

#include <errno.h>
#include <openssl/err.h>
#include <unistd.h>

/* At least a TLS record, so that OpenSSL keeps nothing back that the socket would not announce. */
#define READ_SIZE (32 * 1024)

enum {
    NOT_YET = -1,
    FAILED = -2,
};

struct Wire {
    int fd;
    SSL *tls;
    const WireHandlers *handlers;
    void *owner;

    struct event *readable;
    struct event *writable;
    struct event *opening; /* the handshake's deadline; NULL once it is open */
    bool reading;
    bool peer_ended;
    GString *unwritten; /* NULL if there is none */
    size_t written;     /* of that */
    const char *failure;
    WireCarrier carrier; /* zeroed if there is none */
};

static void watch(struct event *event, bool wanted)
{
    if (wanted)
        event_add(event, NULL);
    else
        event_del(event);
}

static ssize_t plain_result(Wire *wire, ssize_t count)
{
    if (count >= 0)
        return count;
    if (errno == EAGAIN || errno == EINTR)
        return NOT_YET;
    wire->failure = g_strerror(errno);
    return FAILED;
}

static ssize_t tls_result(Wire *wire, int count)
{
    if (count > 0)
        return count;
    int code = errno, trouble = SSL_get_error(wire->tls, count);
    if (trouble == SSL_ERROR_WANT_READ || trouble == SSL_ERROR_WANT_WRITE)
        return NOT_YET;
    if (trouble == SSL_ERROR_ZERO_RETURN)
        return 0;
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    wire->failure = reason ? reason : g_strerror(code ? code : ECONNRESET);
    ERR_clear_error();
    return FAILED;
}

static ssize_t write_some(Wire *wire, Span bytes)
{
    if (wire->carrier.send)
        return plain_result(wire, wire->carrier.send(wire->carrier.data, bytes));
    if (wire->tls)
        return tls_result(wire, SSL_write(wire->tls, bytes.data, (int)MIN(bytes.length, INT_MAX)));
    return plain_result(wire, send(wire->fd, bytes.data, bytes.length, 0));
}

static ssize_t read_some(Wire *wire, char *room, size_t size)
{
    if (wire->carrier.receive)
        return plain_result(wire, wire->carrier.receive(wire->carrier.data, room, size));
    if (wire->tls)
        return tls_result(wire, SSL_read(wire->tls, room, (int)size));
    return plain_result(wire, recv(wire->fd, room, size, 0));
}

/* Returns how much the socket took. */
static size_t put(Wire *wire, Span bytes)
{
    size_t done = 0;
    while (done < bytes.length) {
        ssize_t count = write_some(wire, (Span){bytes.data + done, bytes.length - done});
        if (count == 0)
            wire->failure = g_strerror(EPIPE);
        if (count <= 0)
            break;
        done += (size_t)count;
    }
    return done;
}

static void shake_hands(Wire *wire)
{
    ssize_t result = wire->tls ? tls_result(wire, SSL_do_handshake(wire->tls)) : 1;
    if (result == NOT_YET) {
        watch(wire->readable, !SSL_want_write(wire->tls));
        watch(wire->writable, SSL_want_write(wire->tls));
    } else if (result <= 0) {
        g_autofree char *cause = g_strconcat(
            "the TLS handshake failed: ", wire->failure ? wire->failure : "the peer left", NULL);
        wire->handlers->broken(wire->owner, cause);
    } else {
        g_clear_pointer(&wire->opening, event_free);
        watch(wire->readable, wire->reading);
        watch(wire->writable, wire->unwritten);
        wire->handlers->opened(wire->owner);
    }
}

static void take(Wire *wire)
{
    char bytes[READ_SIZE];
    ssize_t count = read_some(wire, bytes, sizeof bytes);
    /* A library may keep back what the socket will not announce. */
    if (count > 0 && wire->carrier.receive)
        event_active(wire->readable, EV_READ, 0);
    if (count == 0) {
        wire->peer_ended = true;
        event_del(wire->readable);
    }
    if (count == FAILED)
        wire->handlers->broken(wire->owner, wire->failure);
    else if (count != NOT_YET)
        wire->handlers->received(wire->owner, (Span){bytes, (size_t)count});
}

static void give(Wire *wire)
{
    wire->written += put(wire, (Span){wire->unwritten->str + wire->written, wire_unwritten(wire)});
    if (wire->failure) {
        wire->handlers->broken(wire->owner, wire->failure);
    } else if (wire_unwritten(wire) == 0) {
        g_clear_pointer(&wire->unwritten, string_free);
        wire->written = 0;
        event_del(wire->writable);
        wire->handlers->drained(wire->owner);
    }
}

static void on_event(G_GNUC_UNUSED evutil_socket_t fd, short what, void *data)
{
    Wire *wire = data;
    if (wire->tls)
        ERR_clear_error();
    if (what & EV_TIMEOUT)
        wire->handlers->broken(wire->owner, "the TLS handshake took too long");
    else if (wire->failure)
        wire->handlers->broken(wire->owner, wire->failure);
    else if (wire->opening)
        shake_hands(wire);
    else if (what & EV_READ)
        take(wire);
    else
        give(wire);
}

Wire *wire_new(int fd, SSL *tls, const WireHandlers *handlers, void *owner)
{
    Wire *wire = g_new(Wire, 1);
    *wire = (Wire){
        fd,
        tls,
        handlers,
        owner,
        .readable = event_new(loop_base(), fd, EV_READ | EV_PERSIST, on_event, wire),
        .writable = event_new(loop_base(), fd, EV_WRITE | EV_PERSIST, on_event, wire),
        .opening = evtimer_new(loop_base(), on_event, wire),
        .reading = true,
    };
    if (!wire->readable || !wire->writable || !wire->opening || (tls && !SSL_set_fd(tls, fd)))
        g_error("out of memory for a connection");
    if (tls)
        SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    evtimer_add(wire->opening, &(struct timeval){.tv_sec = HANDSHAKE_TIME / SECOND});
    event_active(wire->writable, EV_WRITE, 0);
    return wire;
}

Wire *wire_new_carried(int fd, WireCarrier carrier, const WireHandlers *handlers, void *owner)
{
    Wire *wire = wire_new(fd, NULL, handlers, owner);
    wire->carrier = carrier;
    return wire;
}

void wire_free(Wire *wire)
{
    event_free(wire->readable);
    event_free(wire->writable);
    g_clear_pointer(&wire->opening, event_free);
    g_clear_pointer(&wire->unwritten, string_free);
    SSL_free(wire->tls);
    if (wire->carrier.close)
        wire->carrier.close(wire->carrier.data);
    else
        close(wire->fd);
    g_free(wire);
}

void wire_set_reading(Wire *wire, bool reading)
{
    if (reading != wire->reading && !wire->opening && !wire->peer_ended)
        watch(wire->readable, reading);
    wire->reading = reading;
}

void wire_write(Wire *wire, Span bytes)
{
    if (wire->tls)
        ERR_clear_error();
    size_t done = wire->unwritten || wire->opening || wire->failure ? 0 : put(wire, bytes);
    if (done == bytes.length)
        return;
    if (!wire->unwritten)
        wire->unwritten = g_string_new(NULL);
    string_append_span(wire->unwritten, (Span){bytes.data + done, bytes.length - done});
    if (wire->failure)
        event_active(wire->writable, EV_WRITE, 0);
    else if (!wire->opening)
        event_add(wire->writable, NULL);
}

size_t wire_unwritten(const Wire *wire)
{
    return wire->unwritten ? wire->unwritten->len - wire->written : 0;
}

void wire_end_writing(Wire *wire)
{
    if (wire->tls && !wire->failure && SSL_shutdown(wire->tls) < 0)
        ERR_clear_error();
    shutdown(wire->fd, SHUT_WR);
}

SSL *wire_tls(const Wire *wire)
{
    return wire->tls;
}
