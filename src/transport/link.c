#include "transport/link.h"

#include "link/packet.h"
#include "link/switchboard.h"
#include "transport/link_sending.h"
#include "transport/link_tether.h"
#include "transport/parcel.h"

/* Most outcomes come sooner, and then no question is needed. */
#define WAIT_BEFORE_ASKING (3 * SECOND)

typedef struct {
    Session session;
    SessionOptions options;
    const Homecoming *home;
    Channel *asked_on; /* the last that was asked about an outcome */
} LinkSession;

static bool check(const Destination *destination, const char **key, GError **error)
{
    *key = "RXA Filter Facility Id";
    if (*destination->name)
        return fail(error, "the link carries whole messages to one site; filter them in the "
                           "receiving folder");
    if (destination->called_at)
        return switchboard_check(destination->called_at, key, error);
    Dialling dialling = tether_dialling(destination);
    return link_check_dialling(&dialling, "URL", key, error);
}

static char *place(const Destination *to)
{
    return to->called_at ? link_place(to->called_at->address, to->called_at->user_id)
                         : link_place(to->url, to->user_id);
}

static Session *open_session(const SessionOptions *options)
{
    LinkSession *link = g_new(LinkSession, 1);
    *link = (LinkSession){{&link_transport}, .options = *options};
    return &link->session;
}

static void close_session(Session *session)
{
    g_clear_pointer(&((LinkSession *)session)->asked_on, channel_unref);
    g_free(session);
}

static void deliver(Session *session, Parcel *const *parcels, size_t count)
{
    link_send(&((LinkSession *)session)->options, parcels, count);
}

static bool bring_home(const Homecoming *home, Channel *channel, LinkFrame *frame)
{
    Fields fields;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) tidings =
        frame_unpack(frame, &fields, &error) ? tidings_read(fields, &error) : NULL;
    if (!tidings) {
        channel_refuse(channel, VERDICT_TRY_LATER, error->message);
        return false;
    }
    bool was_awaited = false;
    for (unsigned i = 0; i < tidings->len; i++) {
        Tiding *tiding = &g_array_index(tidings, Tiding, i);
        ParcelId id;
        memcpy(&id, &tiding->id, sizeof id);
        was_awaited |= home->give(home->data, id, &tiding->outcome);
    }
    if (was_awaited)
        channel_prove(channel);
    if (home->keep(home->data))
        channel_send(channel, FRAME_KEPT, span_of(NULL));
    else
        channel_abandon(channel, "outcomes could not be written to disk");
    return true;
}

static bool denies(const LinkFrame *answer, const ParcelId *id)
{
    Fields fields = {.rest = span_of_string(answer->body)};
    bool is_owed = get_number(&fields);
    return !is_owed && span_equal(fields.rest, span_of_id(id));
}

/* Asking whether the oldest is still owed also shows that the line is alive. */
static bool await_outcomes(Channel *channel, void *data)
{
    LinkSession *link = data;
    const Homecoming *home = link->home;
    int64_t timeout = link->options.destination->timeout;
    int64_t ask_at =
        channel == link->asked_on ? g_get_monotonic_time() + MIN(timeout, WAIT_BEFORE_ASKING) : 0;
    g_clear_pointer(&link->asked_on, channel_unref);
    link->asked_on = channel_ref(channel);
    for (;;) {
        g_autoptr(LinkFrame) frame = channel_await(channel, KINDS(FRAME_OUTCOMES, FRAME_OWED),
                                                   ask_at, link->options.cancelled);
        if (frame && frame->kind == FRAME_OUTCOMES)
            return bring_home(home, channel, frame);
        if (frame && denies(frame, &home->oldest)) {
            home->give_up(home->data, "the receiving folder owes no outcome for a message that "
                                      "awaits one, as if either end had gone back to an old copy");
            return true;
        }
        if (frame)
            continue;
        if (*link->options.cancelled || channel_has_ended(channel, NULL))
            return false;
        channel_send(channel, FRAME_ASK, span_of_id(&home->oldest));
        ask_at = g_get_monotonic_time() + timeout;
    }
}

static void collect(Session *session, const Homecoming *home, Outcome *failure)
{
    LinkSession *link = (LinkSession *)session;
    link->home = home;
    tether_use(&link->options, await_outcomes, link, failure);
}

static Contact contact(Session *session)
{
    const Destination *destination = ((LinkSession *)session)->options.destination;
    if (!destination->called_at)
        return link_contact(tether_dialling(destination));
    return (Contact){true, STEP_CONNECT,
                     g_strdup("this folder waits to be called, so only 'smm check --connect' at "
                              "the other site can try the link")};
}

const Transport link_transport = {
    .name = "SMM",
    .batch_size = 1000,
    .can_be_called = true,
    .check = check,
    .place = place,
    .open = open_session,
    .deliver = deliver,
    .close = close_session,
    .collect = collect,
    .attach = tether_attach,
    .detach = tether_detach,
    .rest = tether_rest,
    .contact = contact,
};
