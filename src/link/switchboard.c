#include "link/switchboard.h"

#include <unistd.h>

typedef struct {
    Port *port;
    struct evconnlistener *socket;
    GQueue calls;
} Switchboard;

typedef struct {
    GList link;
    Switchboard *board;
    Caller *caller;
    Channel *channel;
    SSL *tls;
    bool has_greeted;
    Extension *extension; /* NULL unless it was let in */
} Call;

/* Never the address, nor a user id that the folder prescribes: either may change while messages are
 * on their way, and repeats must still be known. */
static char *site_of(const Call *call, const Hello *hello)
{
    const Access *access = call->extension->access;
    if (*access->user_id)
        return g_strdup("");
    return access->authorities ? g_strdup(caller_name(call->caller)) : span_dup(hello->site);
}

static void on_greeted(void *data, const Hello *hello)
{
    Call *call = data;
    call->has_greeted = true;
    if (!hello->sends)
        caller_note_fetching(call->caller);
    Tenant *tenant = caller_choose(call->caller, call->tls, (Login){hello->site, hello->password});
    if (!tenant) {
        channel_refuse(call->channel, VERDICT_SETUP_PROBLEM,
                       hello->sends ? "no folder here takes messages from this caller; check User "
                                      "Id, Password and Client Certificate"
                                    : "no folder here has messages for this caller; check Source "
                                      "User Id, Source Password and Client Certificate");
        return;
    }
    Extension *extension = call->extension = tenant_owner(tenant);
    g_autoptr(GError) error = NULL;
    if (!hellos_agree(&extension->hello, hello, &error)) {
        channel_refuse(call->channel, VERDICT_SETUP_PROBLEM, error->message);
        if (extension->clash && !hello->is_test)
            extension->clash(extension, error->message);
        return;
    }
    channel_greet(call->channel, &extension->hello);
    g_autofree char *site = site_of(call, hello);
    if (hello->is_test)
        channel_abandon(call->channel, "it was a test");
    else
        extension->ring(extension, call->channel, site);
}

static void on_gone(void *data)
{
    Call *call = data;
    Outcome ending = {0};
    channel_has_ended(call->channel, &ending);
    if (!call->has_greeted)
        caller_refuse(call->caller, ending.reason);
    else if (call->extension && channel_was_refused(call->channel))
        tenant_complain(call->extension->tenant, "ended the call from %s: %s",
                        caller_address(call->caller), ending.reason);
    outcome_clear(&ending);
    g_queue_unlink(&call->board->calls, &call->link);
    caller_free(call->caller);
    channel_unref(call->channel);
    g_free(call);
}

static void on_accepted(G_GNUC_UNUSED struct evconnlistener *socket, evutil_socket_t fd,
                        G_GNUC_UNUSED struct sockaddr *address, G_GNUC_UNUSED int length,
                        void *data)
{
    Switchboard *board = data;
    Call call = {.board = board, .caller = caller_new(board->port, fd)};
    if (!call.caller) {
        close(fd);
        return;
    }
    call.tls = port_tls_new(board->port);
    Call *kept = g_memdup2(&call, sizeof call);
    kept->link.data = kept;
    kept->channel = channel_answer(fd, call.tls, (ChannelHost){on_greeted, on_gone, kept});
    g_queue_push_tail_link(&board->calls, &kept->link);
}

static void *open_port(Port *port, struct evconnlistener *socket, G_GNUC_UNUSED GError **error)
{
    Switchboard *board = g_new(Switchboard, 1);
    *board = (Switchboard){port, socket, G_QUEUE_INIT};
    evconnlistener_set_cb(socket, on_accepted, board);
    return board;
}

static void close_calls(const Switchboard *board, const Extension *extension)
{
    for (GList *link = board->calls.head, *next; link; link = next) {
        next = link->next;
        const Call *call = link->data;
        if (call->extension == extension)
            channel_close(call->channel);
    }
}

static void close_port(void *data)
{
    Switchboard *board = data;
    evconnlistener_free(board->socket);
    close_calls(board, NULL);
    g_free(board);
}

static const Protocol protocol = {"SMM", open_port, close_port};

bool switchboard_check(const Access *access, const char **key, GError **error)
{
    Address address;
    *key = "Listen";
    if (address_parse(access->address, &address, NULL) && !host_is_loopback(address.host) &&
        !access->certificate)
        return fail(error,
                    "other machines can reach %s, so the link needs TLS there; add Server "
                    "Certificate and Server Key",
                    access->address);
    return access_check(access, protocol.name, true, key, error);
}

bool switchboard_join(Extension *extension, const Access *access, Log *log, GError **error)
{
    extension->access = access;
    extension->tenant = port_join(&protocol, access, log, extension, error);
    return extension->tenant != NULL;
}

void switchboard_leave(Extension *extension)
{
    close_calls(tenant_server(extension->tenant), extension);
    port_leave(extension->tenant);
}
