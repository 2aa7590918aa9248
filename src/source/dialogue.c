#include "source/dialogue.h"

#include "listen/allowance.h"
#include "listen/loop.h"
#include "listen/wire.h"
#include "source/turns.h"

#include <unistd.h>

#define RETRY_TIME SECOND
#define MEMORY_RETRY_TIME (50 * MILLISECOND)

/* Closing on a sender that is still writing could destroy the answers on their way to it. */
#define PARTING_TIME (5 * SECOND)

typedef struct {
    Port *port;
    struct evconnlistener *socket;
    GQueue dialogues;
} Server;

typedef struct {
    const Framing *framing;
    Door *door;
    Tenant *tenant;
} Listener;

typedef enum {
    AWAITING_NOTHING,
    AWAITING_RETRY,
    AWAITING_FRAME,
    AWAITING_REST_OF_FRAME,
    AWAITING_DRAIN,
    AWAITING_HANG_UP,
} Awaiting;

typedef struct {
    GList link;
    Server *server;
    Caller *caller;
    Wire *wire;         /* NULL once it is gone, while frames are still at the door */
    Listener *listener; /* NULL until the sender is known, and again when parting */
    struct event *timer;
    Awaiting awaiting;

    void *reader;
    GString *unread; /* bytes past the read-ahead, or NULL */
    Turns turns;
    Allowance allowance;
    bool has_written;
    bool has_framed;
    bool no_more_frames;
    bool peer_ended;
} Dialogue;

static void await(Dialogue *dialogue, Awaiting awaiting, int64_t time)
{
    if (awaiting == dialogue->awaiting)
        return;
    dialogue->awaiting = awaiting;
    if (awaiting == AWAITING_NOTHING)
        evtimer_del(dialogue->timer);
    else
        event_add(dialogue->timer, &(struct timeval){time / SECOND, time % SECOND});
}

static void leave_folder(Dialogue *dialogue)
{
    if (!dialogue->listener)
        return;
    dialogue->listener->framing->reader_free(dialogue->reader);
    g_clear_pointer(&dialogue->unread, string_free);
    turns_clear(&dialogue->turns);
    allowance_set(&dialogue->allowance, 0);
    dialogue->listener = NULL;
}

static void hang_up(Dialogue *dialogue)
{
    g_clear_pointer(&dialogue->wire, wire_free);
    await(dialogue, AWAITING_NOTHING, 0);
    if (dialogue->turns.at_door > 0)
        return;
    leave_folder(dialogue);
    g_queue_unlink(&dialogue->server->dialogues, &dialogue->link);
    caller_free(dialogue->caller);
    event_free(dialogue->timer);
    g_free(dialogue);
}

/* Lets the last answers reach the sender, and ignores what it still writes. */
static void part(Dialogue *dialogue)
{
    leave_folder(dialogue);
    bool is_drained = wire_unwritten(dialogue->wire) == 0;
    if (is_drained)
        wire_end_writing(dialogue->wire);
    wire_set_reading(dialogue->wire, true);
    await(dialogue, AWAITING_HANG_UP, is_drained ? PARTING_TIME : FRAME_TIME);
    if (is_drained && dialogue->peer_ended)
        hang_up(dialogue);
}

static void complain(const Dialogue *dialogue, const char *predicate)
{
    tenant_complain(dialogue->listener->tenant, "the sender at %s %s",
                    caller_address(dialogue->caller), predicate);
}

static bool has_room(const Dialogue *dialogue)
{
    return dialogue->turns.queue.length < READ_AHEAD_FRAMES &&
           dialogue->turns.size < READ_AHEAD_BYTES;
}

static void cut_frames(Dialogue *dialogue, Span bytes)
{
    const Framing *framing = dialogue->listener->framing;
    for (Frame frame; !dialogue->no_more_frames && has_room(dialogue) &&
                      framing->next(dialogue->reader, &bytes, &frame);) {
        dialogue->has_framed = true;
        dialogue->no_more_frames = frame.is_last;
        turns_add(&dialogue->turns, &frame);
        await(dialogue, AWAITING_NOTHING, 0);
    }
    if (bytes.length > 0 && !dialogue->no_more_frames)
        dialogue->unread = g_string_new_len(bytes.data, (gssize)bytes.length);
}

static void answer_and_cut(Dialogue *dialogue)
{
    for (;;) {
        g_autoptr(GString) answers = turns_collect(&dialogue->turns);
        if (answers)
            wire_write(dialogue->wire, span_of_string(answers));
        if (!dialogue->unread || !has_room(dialogue) || wire_unwritten(dialogue->wire) > 0)
            return;
        g_autoptr(GString) unread = g_steal_pointer(&dialogue->unread);
        cut_frames(dialogue, span_of_string(unread));
    }
}

/* Decides whether to read, and what the timer is for. */
static void pace(Dialogue *dialogue, bool may_offer)
{
    size_t held;
    bool is_partway = dialogue->listener->framing->is_partway(dialogue->reader, &held);
    size_t unwritten = wire_unwritten(dialogue->wire);
    allowance_set(&dialogue->allowance, held + dialogue->turns.size + unwritten);

    bool wants_bytes = may_offer && has_room(dialogue) && !dialogue->no_more_frames;
    /* A large frame keeps its turn until it is stored, or the network would outrun the disk. */
    if (!may_offer)
        allowance_rest(&dialogue->allowance);
    bool reading = wants_bytes && allowance_may_grow(&dialogue->allowance);
    wire_set_reading(dialogue->wire, reading);

    if (unwritten > 0)
        await(dialogue, AWAITING_DRAIN, FRAME_TIME);
    else if (!may_offer || wants_bytes != reading)
        await(dialogue, AWAITING_RETRY, may_offer ? MEMORY_RETRY_TIME : RETRY_TIME);
    else if (reading && is_partway)
        await(dialogue, AWAITING_REST_OF_FRAME, FRAME_TIME);
    else if (dialogue->turns.queue.length > 0)
        await(dialogue, AWAITING_NOTHING, 0);
    else
        await(dialogue, AWAITING_FRAME, IDLE_TIME);
}

/* Does all that can be done now. May free the dialogue. */
static void advance(void *data)
{
    Dialogue *dialogue = data;
    Turns *turns = &dialogue->turns;
    if (!dialogue->wire) {
        hang_up(dialogue);
        return;
    }
    if (dialogue->listener)
        answer_and_cut(dialogue);
    bool is_done = dialogue->no_more_frames && turns->queue.length == 0;
    if (!dialogue->listener || is_done || (turns->is_cut_off && turns->at_door == 0)) {
        part(dialogue);
        return;
    }
    bool may_offer =
        !turns->was_put_off && wire_unwritten(dialogue->wire) == 0 && door_is_open(turns->door);
    if (may_offer)
        turns_offer(turns);
    pace(dialogue, may_offer);
}

static void retry(Dialogue *dialogue)
{
    dialogue->turns.was_put_off = false;
    await(dialogue, AWAITING_NOTHING, 0);
    advance(dialogue);
}

static void on_timer(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Dialogue *dialogue = data;
    if (dialogue->awaiting == AWAITING_RETRY) {
        retry(dialogue);
        return;
    }
    if (dialogue->awaiting == AWAITING_REST_OF_FRAME)
        complain(dialogue, "took too long over one message, and was cut off");
    else if (dialogue->awaiting == AWAITING_DRAIN)
        complain(dialogue, "did not read its answers, and was cut off");
    hang_up(dialogue);
}

static void on_opened(void *data)
{
    Dialogue *dialogue = data;
    Login none = {span_of(NULL), span_of(NULL)};
    Tenant *tenant = caller_choose(dialogue->caller, wire_tls(dialogue->wire), none);
    if (!tenant) {
        hang_up(dialogue);
        return;
    }
    Listener *listener = dialogue->listener = tenant_owner(tenant);
    dialogue->reader =
        listener->framing->reader_new(door_options(listener->door)->max_message_size);
    dialogue->turns = (Turns){listener->framing, listener->door,         tenant,
                              dialogue->caller,  .on_progress = advance, .owner = dialogue};
    advance(dialogue);
}

static void note_end(Dialogue *dialogue)
{
    size_t held;
    if (dialogue->listener->framing->is_partway(dialogue->reader, &held))
        complain(dialogue, "left in the middle of a message, which was not stored");
    else if (dialogue->has_written && !dialogue->has_framed)
        complain(dialogue,
                 "sent bytes but no message; check its protocol, and whether it uses TLS");
    dialogue->no_more_frames = true;
}

static void on_received(void *data, Span bytes)
{
    Dialogue *dialogue = data;
    dialogue->peer_ended = bytes.length == 0;
    dialogue->has_written |= bytes.length > 0;
    if (dialogue->listener && dialogue->peer_ended)
        note_end(dialogue);
    else if (dialogue->listener)
        cut_frames(dialogue, bytes);
    advance(dialogue);
}

static void on_broken(void *data, const char *cause)
{
    Dialogue *dialogue = data;
    if (dialogue->listener)
        note_end(dialogue);
    else if (dialogue->awaiting != AWAITING_HANG_UP)
        caller_refuse(dialogue->caller, cause);
    hang_up(dialogue);
}

static void on_accepted(G_GNUC_UNUSED struct evconnlistener *socket, evutil_socket_t fd,
                        G_GNUC_UNUSED struct sockaddr *address, G_GNUC_UNUSED int length,
                        void *data)
{
    static const WireHandlers handlers = {on_opened, on_received, advance, on_broken};
    Server *server = data;
    Caller *caller = caller_new(server->port, fd);
    if (!caller) {
        close(fd);
        return;
    }
    Dialogue *dialogue = g_new(Dialogue, 1);
    *dialogue = (Dialogue){{.data = dialogue},
                           server,
                           caller,
                           .wire = wire_new(fd, port_tls_new(server->port), &handlers, dialogue),
                           .timer = evtimer_new(loop_base(), on_timer, dialogue)};
    g_queue_push_tail_link(&server->dialogues, &dialogue->link);
}

void *dialogues_open_port(Port *port, struct evconnlistener *socket, G_GNUC_UNUSED GError **error)
{
    Server *server = g_new(Server, 1);
    *server = (Server){port, socket, G_QUEUE_INIT};
    evconnlistener_set_cb(socket, on_accepted, server);
    return server;
}

void dialogues_close_port(void *data)
{
    Server *server = data;
    evconnlistener_free(server->socket);
    for (GList *link = server->dialogues.head, *next; link; link = next) {
        next = link->next;
        hang_up(link->data);
    }
    g_free(server);
}

void *dialogues_open(const Framing *framing, Door *door, GError **error)
{
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){framing, door, NULL};
    listener->tenant =
        port_join(&framing->protocol, &door_options(door)->access, door_log(door), listener, error);
    if (!listener->tenant)
        g_clear_pointer(&listener, g_free);
    return listener;
}

static void visit(const Listener *listener, void (*visitor)(Dialogue *dialogue))
{
    const Server *server = tenant_server(listener->tenant);
    for (GList *link = server->dialogues.head, *next; link; link = next) {
        next = link->next;
        Dialogue *dialogue = link->data;
        if (dialogue->listener == listener)
            visitor(dialogue);
    }
}

static void wake(Dialogue *dialogue)
{
    if (dialogue->awaiting == AWAITING_RETRY)
        retry(dialogue);
}

void dialogues_resume(void *listener)
{
    visit(listener, wake);
}

void dialogues_close(void *data)
{
    Listener *listener = data;
    visit(listener, part);
    port_leave(listener->tenant);
    g_free(listener);
}
