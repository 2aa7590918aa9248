/* A connected socket on the loop, plain or TLS, for either end of a framed protocol. An idle one
 * holds no buffer. SIGPIPE must be ignored. */
#pragma once

#include "util/text.h"

#include <openssl/ssl.h>

typedef struct Wire Wire;

/* None is called from within a wire_ function, and each may free the wire. */
typedef struct {
    void (*opened)(void *owner); /* first; with TLS, after the handshake */

    /* `bytes` is good during the call. Empty, once, when the peer has finished writing. */
    void (*received)(void *owner, Span bytes);
    void (*drained)(void *owner);                   /* what had to wait has been written */
    void (*broken)(void *owner, const char *cause); /* must free the wire */
} WireHandlers;

/* Takes over `fd`, which does not block, and `tls`, which is NULL or in its accept or connect
 * state. The handshake may take HANDSHAKE_TIME. */
Wire *wire_new(int fd, SSL *tls, const WireHandlers *handlers, void *owner);

/* For a socket that a library reads and writes. The first two act as send(2) and recv(2). */
typedef struct {
    ssize_t (*send)(void *data, Span bytes);
    ssize_t (*receive)(void *data, char *room, size_t size);
    void (*close)(void *data);
    void *data;
} WireCarrier;

Wire *wire_new_carried(int fd, WireCarrier carrier, const WireHandlers *handlers, void *owner);

/* Closes it, dropping what is unwritten. */
void wire_free(Wire *wire);

/* It starts out reading. */
void wire_set_reading(Wire *wire, bool reading);

/* Writes at once what the socket takes, and keeps the rest. */
void wire_write(Wire *wire, Span bytes);
size_t wire_unwritten(const Wire *wire);

/* Tells the peer that nothing more will be written. Call when nothing is unwritten. */
void wire_end_writing(Wire *wire);

SSL *wire_tls(const Wire *wire);
