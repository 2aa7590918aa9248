/* What port.c and caller.c share. */
#pragma once

#include "listen/port.h"

struct Port {
    Address address;
    const Protocol *protocol;
    void *server;
    struct evconnlistener *socket; /* the server's */
    struct event *rest;            /* ends a pause in accepting */
    SSL_CTX *tls;                  /* NULL if it is plain */
    GPtrArray *tenants;
};

struct Tenant {
    Port *port;
    const Access *access;
    Log *log;
    void *owner;
    uint64_t serial; /* never 0, and never used again */

    int64_t minute_began;
    unsigned complaints; /* since then */
};
