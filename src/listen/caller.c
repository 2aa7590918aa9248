#include "listen/port_parts.h"
#include "util/descriptors.h"

struct Caller {
    Port *port;
    Host host;
    HostText address;
    uint64_t trusted_by; /* the serial of the last tenant that its certificate satisfied */
    char *subject;       /* of that certificate */
    const char *name;
    bool fetches;
};

static unsigned callers;
static GHashTable *counts; /* from an address's text to its callers; NULL while there are none */

static unsigned count_at(const char *address)
{
    return counts ? GPOINTER_TO_UINT(g_hash_table_lookup(counts, address)) : 0;
}

static void set_count(const char *address, unsigned count)
{
    if (!counts)
        counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (count > 0)
        g_hash_table_replace(counts, g_strdup(address), GUINT_TO_POINTER(count));
    else if (g_hash_table_remove(counts, address) && g_hash_table_size(counts) == 0)
        g_clear_pointer(&counts, g_hash_table_unref);
}

static bool is_host_allowed(const Caller *caller)
{
    const GPtrArray *tenants = caller->port->tenants;
    for (unsigned i = 0; i < tenants->len; i++)
        if (access_allows_host(((const Tenant *)tenants->pdata[i])->access, caller->host))
            return true;
    return false;
}

static void log_refusal(const Caller *caller, Tenant *tenant, const char *cause)
{
    tenant_complain(tenant, "refused a sender at %s: %s", caller->address.text, cause);
}

void caller_refuse(const Caller *caller, const char *cause)
{
    bool is_stranger = !is_host_allowed(caller);
    for (unsigned i = 0; i < caller->port->tenants->len; i++) {
        Tenant *tenant = caller->port->tenants->pdata[i];
        if (is_stranger || access_allows_host(tenant->access, caller->host))
            log_refusal(caller, tenant, cause);
    }
}

#define NOT_LISTED "its address is not in Allow From"

static const char *obstacle(const Caller *caller)
{
    if (!is_host_allowed(caller))
        return NOT_LISTED;
    if (callers >= MOST_CALLERS)
        return "smm has " G_STRINGIFY(MOST_CALLERS) " connections from senders already";
    if (callers >= descriptors_in(SHARE_FOR_SENDERS))
        return "there are too many connections; raise the limit on open files";
    if (!host_is_loopback(caller->host) &&
        count_at(caller->address.text) >= MOST_CALLERS_FROM_A_HOST)
        return "it has " G_STRINGIFY(MOST_CALLERS_FROM_A_HOST) " connections already";
    return NULL;
}

Caller *caller_new(Port *port, int fd)
{
    SocketAddress peer = {0};
    if (getpeername(fd, &peer.any, &(socklen_t){sizeof peer}) != 0)
        return NULL;
    Host host = address_from_socket(&peer).host;
    Caller caller = {port, host, .address = host_text(host)};
    const char *cause = obstacle(&caller);
    if (cause) {
        caller_refuse(&caller, cause);
        return NULL;
    }
    callers++;
    set_count(caller.address.text, count_at(caller.address.text) + 1);
    return g_memdup2(&caller, sizeof caller);
}

void caller_free(Caller *caller)
{
    callers--;
    set_count(caller->address.text, count_at(caller->address.text) - 1);
    g_free(caller->subject);
    g_free(caller);
}

static char *subject_of(const X509 *certificate)
{
    char *line = X509_NAME_oneline(X509_get_subject_name(certificate), NULL, 0);
    char *subject = g_strdup(line && *line ? line : NULL);
    OPENSSL_free(line);
    return subject;
}

static const char *distrust(Caller *caller, const Tenant *tenant, SSL *tls)
{
    if (!tenant->access->authorities || caller->trusted_by == tenant->serial)
        return NULL;
    X509 *certificate = tls ? SSL_get0_peer_certificate(tls) : NULL;
    const char *cause =
        access_distrust(tenant->access, certificate, tls ? SSL_get_peer_cert_chain(tls) : NULL);
    if (cause)
        return cause;
    caller->trusted_by = tenant->serial;
    if (!caller->subject)
        caller->subject = subject_of(certificate);
    return NULL;
}

/* NULL if the sender suits the tenant, whose Allow From it has passed; otherwise why not. */
static char *misfit(Caller *caller, const Tenant *tenant, SSL *tls, const Login *login)
{
    if (login && !access_allows_login(tenant->access, *login))
        return g_strdup(login->user_id.length ? "wrong user id or password" : "it gave no user id");
    if (login && caller->fetches != tenant->access->is_fetched_from)
        return g_strdup(caller->fetches
                            ? "it calls to fetch messages, and this folder receives them"
                            : "it calls to bring messages, and this folder sends them");
    const char *doubt = distrust(caller, tenant, tls);
    return doubt ? g_strconcat("Client CA File does not vouch for it: ", doubt, NULL) : NULL;
}

/* With no `login`, any tenant that fits in all else. If there is none, each logs its own cause. */
static Tenant *find_tenant(Caller *caller, SSL *tls, const Login *login)
{
    const GPtrArray *tenants = caller->port->tenants;
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    Tenant *found = NULL;
    for (unsigned i = 0; i < tenants->len; i++) {
        Tenant *tenant = tenants->pdata[i];
        bool is_allowed = access_allows_host(tenant->access, caller->host);
        g_ptr_array_add(causes, is_allowed ? misfit(caller, tenant, tls, login) : NULL);
        if (!is_allowed || causes->pdata[i])
            continue;
        if (found && login) {
            caller_refuse(caller, "its certificate suits the Client CA File of several folders");
            return NULL;
        }
        found = tenant;
    }
    if (!found && !is_host_allowed(caller))
        caller_refuse(caller, NOT_LISTED);
    for (unsigned i = 0; !found && i < tenants->len; i++)
        if (causes->pdata[i])
            log_refusal(caller, tenants->pdata[i], causes->pdata[i]);
    return found;
}

void caller_note_fetching(Caller *caller)
{
    caller->fetches = true;
}

bool caller_is_known(Caller *caller, SSL *tls)
{
    return find_tenant(caller, tls, NULL) != NULL;
}

Tenant *caller_choose(Caller *caller, SSL *tls, Login login)
{
    Tenant *tenant = find_tenant(caller, tls, &login);
    caller->name = NULL;
    if (tenant && *tenant->access->user_id)
        caller->name = tenant->access->user_id;
    else if (tenant && tenant->access->authorities)
        caller->name = caller->subject;
    return tenant;
}

const char *caller_name(const Caller *caller)
{
    return caller->name ? caller->name : caller->address.text;
}

const char *caller_address(const Caller *caller)
{
    return caller->address.text;
}
