#include "listen/loop.h"
#include "listen/port_parts.h"

#include <errno.h>
#include <netinet/tcp.h>

enum {
    COMPLAINTS_A_MINUTE = 10,
    SECONDS_BEFORE_KEEP_ALIVE = 300,
};

static GSList *ports;

/* Out of descriptors, libevent would spin on accept(). */
static void on_accept_failed(struct evconnlistener *socket, G_GNUC_UNUSED void *server)
{
    evconnlistener_disable(socket);
    for (GSList *link = ports; link; link = link->next) {
        Port *port = link->data;
        if (port->socket == socket)
            evtimer_add(port->rest, &(struct timeval){.tv_usec = 200 * MILLISECOND});
    }
}

static void on_rested(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *port)
{
    evconnlistener_enable(((Port *)port)->socket);
}

static bool fail_to_bind(GError **error, const char *address)
{
    if (errno != EACCES)
        return fail_errno(error, "cannot listen on %s", address);
    g_autofree char *sentence = g_strdup_printf(
        "cannot listen on %s: a port below 1024 needs CAP_NET_BIND_SERVICE; choose a higher one",
        address);
    return fail_with_code(error, EACCES, sentence);
}

struct evconnlistener *port_bind(struct event_base *loop, Address address, const char *text,
                                 GError **error)
{
    SocketAddress name;
    socklen_t length = address_to_socket(address, &name);
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *socket =
        evconnlistener_new_bind(loop, NULL, NULL, flags, SOMAXCONN, &name.any, (int)length);
    if (!socket) {
        fail_to_bind(error, text);
        return NULL;
    }
    /* Without TCP_NODELAY, a reply's body waits on its head's ACK. libevent has turned keep-alive
     * on. */
    int fd = evconnlistener_get_fd(socket);
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    (void)setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){SECONDS_BEFORE_KEEP_ALIVE}, sizeof(int));
    return socket;
}

static void port_free(Port *port)
{
    ports = g_slist_remove(ports, port);
    g_clear_pointer(&port->server, port->protocol->close);
    event_free(port->rest);
    SSL_CTX_free(port->tls);
    g_ptr_array_unref(port->tenants);
    g_free(port);
}

static Port *port_new(const Protocol *protocol, Address address, const char *text, GError **error)
{
    struct evconnlistener *socket = port_bind(loop_base(), address, text, error);
    if (!socket)
        return NULL;
    evconnlistener_set_error_cb(socket, on_accept_failed);
    Port *port = g_new(Port, 1);
    *port = (Port){address, protocol, .socket = socket, .tenants = g_ptr_array_new(),
                   .rest = evtimer_new(loop_base(), on_rested, port)};
    ports = g_slist_prepend(ports, port);
    port->server = protocol->open(port, socket, error);
    if (!port->server)
        g_clear_pointer(&port, port_free);
    return port;
}

static Port *port_at(Address address)
{
    for (GSList *link = ports; link; link = link->next) {
        Port *port = link->data;
        if (port->address.port == address.port &&
            IN6_ARE_ADDR_EQUAL(&port->address.host, &address.host))
            return port;
    }
    return NULL;
}

/* Folders read a replaced file one after the other, so its name counts as much as its content. */
static bool agree_on_certificate(const Access *one, const Access *other)
{
    if (!one->certificate || !other->certificate)
        return one->certificate == other->certificate;
    g_autofree char *path = g_canonicalize_filename(one->certificate_path, "/");
    g_autofree char *other_path = g_canonicalize_filename(other->certificate_path, "/");
    return g_str_equal(path, other_path) ||
           X509_cmp(one->certificate->x509, other->certificate->x509) == 0;
}

bool port_can_share(const Access *access, const Access *other, GError **error)
{
    if (!agree_on_certificate(access, other))
        return fail(error,
                    "another folder listens on %s, and its Server Certificate is not "
                    "the same; name one file in both, or choose another port",
                    access->address);
    return access_can_tell_apart(access, other) ||
           fail(error,
                "another folder listens on %s, and smm cannot tell their senders "
                "apart; give each its own user id, Client CA File or Allow From, "
                "or choose another port",
                access->address);
}

static bool check_sharing(const Port *port, const Protocol *protocol, const Access *access,
                          GError **error)
{
    if (port->protocol != protocol)
        return fail(error, "another folder listens on %s for %s; choose another port",
                    access->address, port->protocol->name);
    for (unsigned i = 0; i < port->tenants->len; i++)
        if (!port_can_share(access, ((const Tenant *)port->tenants->pdata[i])->access, error))
            return false;
    return true;
}

Tenant *port_join(const Protocol *protocol, const Access *access, Log *log, void *owner,
                  GError **error)
{
    static uint64_t serials;
    Address address;
    if (!address_parse(access->address, &address, error))
        return NULL;
    Port *port = port_at(address);
    if (port && !check_sharing(port, protocol, access, error))
        return NULL;
    SSL_CTX *tls = access->certificate ? certificate_serve(access->certificate, error) : NULL;
    if (access->certificate && !tls)
        return NULL;
    if (!port && !(port = port_new(protocol, address, access->address, error))) {
        SSL_CTX_free(tls);
        return NULL;
    }

    /* The latest to join has the newest certificate. Open connections keep the old context. */
    SSL_CTX_free(port->tls);
    port->tls = tls;
    Tenant *tenant = g_new(Tenant, 1);
    *tenant = (Tenant){port, access, log, owner, .serial = ++serials};
    g_ptr_array_add(port->tenants, tenant);
    return tenant;
}

static void sum_up_complaints(Tenant *tenant)
{
    if (tenant->complaints > COMPLAINTS_A_MINUTE)
        log_line(tenant->log, "%u more lines about senders were left out",
                 tenant->complaints - COMPLAINTS_A_MINUTE);
    tenant->complaints = 0;
}

void port_leave(Tenant *tenant)
{
    Port *port = tenant->port;
    sum_up_complaints(tenant);
    g_ptr_array_remove(port->tenants, tenant);
    g_free(tenant);
    if (port->tenants->len == 0)
        port_free(port);
}

void *tenant_owner(const Tenant *tenant)
{
    return tenant->owner;
}

void *tenant_server(const Tenant *tenant)
{
    return tenant->port->server;
}

void tenant_complain(Tenant *tenant, const char *format, ...)
{
    int64_t now = g_get_monotonic_time();
    if (tenant->complaints == 0 || now - tenant->minute_began >= MINUTE) {
        sum_up_complaints(tenant);
        tenant->minute_began = now;
    }
    if (tenant->complaints == COMPLAINTS_A_MINUTE)
        log_line(tenant->log, "for the rest of a minute, further lines about senders are left out");
    if (++tenant->complaints > COMPLAINTS_A_MINUTE)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_line(tenant->log, "%s", line);
    log_hurry(tenant->log);
}

void port_visit(const Port *port, GFunc visit, void *data)
{
    for (unsigned i = 0; i < port->tenants->len; i++)
        visit(tenant_owner(port->tenants->pdata[i]), data);
}

/* Each folder has its own authorities, so the certificate is judged after the handshake. */
static int judge_later(G_GNUC_UNUSED int passed, G_GNUC_UNUSED X509_STORE_CTX *check)
{
    return 1;
}

/* A resumed session would lack the sender's chain, so none is. */
static void ask_for_certificate(SSL *tls)
{
    SSL_set_verify(tls, SSL_VERIFY_PEER, judge_later);
    SSL_set_session_id_context(tls, (const unsigned char *)"asked", strlen("asked"));
    SSL_set_options(tls, SSL_OP_NO_TICKET);
    SSL_set_num_tickets(tls, 0);
}

SSL *port_tls_new(Port *port)
{
    if (!port->tls)
        return NULL;
    SSL *tls = SSL_new(port->tls);
    /* NULL would mean a plain connection. */
    if (!tls)
        g_error("out of memory for a connection");
    SSL_set_accept_state(tls);
    for (unsigned i = 0; i < port->tenants->len; i++)
        if (((const Tenant *)port->tenants->pdata[i])->access->authorities)
            ask_for_certificate(tls);
    return tls;
}
