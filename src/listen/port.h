/* Listening sockets, each shared by the folders that have its address, and the choice of a folder
 * for each sender. Everything here belongs on the loop (see loop.h). */
#pragma once

#include "listen/access.h"
#include "util/clock.h"
#include "util/log.h"

#include <event2/listener.h>
#include <openssl/ssl.h>

/* These hold over all ports together. */
#define MOST_CALLERS 10000           /* or fewer, for lack of descriptors */
#define MOST_CALLERS_FROM_A_HOST 256 /* other than loopback */

/* Protocols see to this one. */
#define HANDSHAKE_TIME (20 * SECOND)

typedef struct Port Port;
typedef struct Tenant Tenant; /* one folder on a port */
typedef struct Caller Caller; /* one connection to a port */

/* Folders share a port only if they give the very same Protocol. */
typedef struct {
    const char *name;

    /* For the port's first tenant. Takes `socket` over, even if it fails, and sets its callback (as
     * evhttp_bind_listener() does). Connections inherit TCP_NODELAY and keep-alive. */
    void *(*open)(Port *port, struct evconnlistener *socket, GError **error);

    /* After its last tenant has left. Frees the socket and every Caller. */
    void (*close)(void *server);
} Protocol;

/* `access` has passed access_check(). It, `log` and `owner` must last until port_leave(). Fails
 * with a sentence if the port cannot be opened or shared. */
Tenant *port_join(const Protocol *protocol, const Access *access, Log *log, void *owner,
                  GError **error);
void port_leave(Tenant *tenant);

/* For two folders with one address and protocol. Any thread may call this. */
bool port_can_share(const Access *access, const Access *other, GError **error);

/* A listening socket with no callback yet, on any loop. `text` is the address, for errors. */
struct evconnlistener *port_bind(struct event_base *loop, Address address, const char *text,
                                 GError **error);

void *tenant_owner(const Tenant *tenant);

/* What `open` returned for its port. */
void *tenant_server(const Tenant *tenant);

/* A line in the folder's log about a sender's fault. Past ten in a minute they are only counted. */
void tenant_complain(Tenant *tenant, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Calls `visit` with the owner of each tenant. */
void port_visit(const Port *port, GFunc visit, void *data);

/* The server's side of TLS for a new connection, with no socket yet; NULL if the port is plain. It
 * asks for a client certificate if a tenant wants one, and caller_choose() judges that. */
SSL *port_tls_new(Port *port);

/* For each accepted socket, which stays the protocol's. NULL means close it: there are too many
 * connections, or no folder allows its address. That has been logged. */
Caller *caller_new(Port *port, int fd);
void caller_free(Caller *caller);

/* Has caller_choose() choose among the folders that are fetched from. */
void caller_note_fetching(Caller *caller);

/* Whether caller_choose() can succeed with the right login. `tls` is NULL on a plain port, and has
 * otherwise finished its handshake. A refusal has been logged. */
bool caller_is_known(Caller *caller, SSL *tls);

/* The folder for this sender, or NULL after logging why there is none. `login` is empty where there
 * is none. Cheap enough for each request. The result is good until that tenant leaves. */
Tenant *caller_choose(Caller *caller, SSL *tls, Login login);

/* For Consignment.sender, after caller_choose(): the user id, else the certificate's subject, else
 * the address. Good until the next choice. */
const char *caller_name(const Caller *caller);
const char *caller_address(const Caller *caller);

/* Logs "refused a sender at ADDRESS: CAUSE" for the folders that it may have meant. */
void caller_refuse(const Caller *caller, const char *cause);
