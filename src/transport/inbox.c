#include "transport/inbox.h"

static bool check(const Destination *destination, const char **key, GError **error)
{
    *key = *destination->url ? "URL" : NULL;
    if (*destination->url || destination->rules || *destination->name)
        return fail(error, "without a Type, files stay in request/ as they came, and nothing is "
                           "sent or changed; add a line \"Type: ...\"");
    return true;
}

static Session *open_session(G_GNUC_UNUSED const SessionOptions *options)
{
    static Session session = {&inbox_transport};
    return &session;
}

static void deliver(G_GNUC_UNUSED Session *session, Parcel *const *parcels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        parcels[i]->outcome.verdict = VERDICT_ACCEPTED;
}

static void close_session(G_GNUC_UNUSED Session *session)
{
}

static Contact contact(G_GNUC_UNUSED Session *session)
{
    return (Contact){true, STEP_REPLY, g_strdup("an inbox: its files stay in request/")};
}

const Transport inbox_transport = {
    .name = "inbox",
    .batch_size = 1000,
    .gives_no_reply = true,
    .check = check,
    .open = open_session,
    .deliver = deliver,
    .close = close_session,
    .contact = contact,
};
