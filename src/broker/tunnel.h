/* A line to one node of a broker, as a plain socket for rabbitmq-c. That library can block for ever
 * in a write, so a thread carries the bytes, and hangs up when they stall or are cancelled. libcurl
 * connects, so names, TLS and client certificates work as for every other transport. */
#pragma once

#include "transport/transport.h"

typedef struct Tunnel Tunnel;

typedef struct {
    const Destination *line; /* for its trust, identity and proxy */
    const char *address;     /* https://host:port for TLS, otherwise http:// */
    int64_t connect_time;
    int64_t patience; /* with a write that does not move */

    /* May be NULL. Once it is set, there is most of a second for last words. */
    const atomic_bool *cancelled;

    Span keep_alive; /* what is sent every second while the tunnel rests */
} TunnelPlan;

/* The caller owns `*socket`, which does not block. On failure, sets `failure` and `*step`. */
Tunnel *tunnel_open(const TunnelPlan *plan, int *socket, Outcome *failure, Step *step);

/* While it rests, nobody uses the socket, and cancelling has no effect. */
void tunnel_rest(Tunnel *tunnel, bool resting);

/* Close the socket first. If the other end refused the secure connection after the handshake, this
 * says so in `refusal`, which may be NULL, and returns false. */
bool tunnel_close(Tunnel *tunnel, Outcome *refusal);
