#include "transport/route.h"

#include "transport/parcel.h"
#include "tray/tray.h"
#include "util/clock.h"

#include <errno.h>
#include <inttypes.h>

typedef struct {
    Session session;
    const Destination *destination;
    char *sender;
} Router;

/* What one target gets of a run. */
typedef struct {
    const Target *target;
    GArray *offers;
    GPtrArray *parcels;
} Share;

static void share_free(void *data)
{
    Share *share = data;
    g_array_unref(share->offers);
    g_ptr_array_unref(share->parcels);
    g_free(share);
}

static Share *share_of(GPtrArray *shares, const Target *target)
{
    for (unsigned i = 0; i < shares->len; i++)
        if (g_str_equal(((Share *)shares->pdata[i])->target->path, target->path))
            return shares->pdata[i];
    Share *share = g_new(Share, 1);
    *share = (Share){target, g_array_new(false, false, sizeof(Offer)), g_ptr_array_new()};
    g_array_set_clear_func(share->offers, (GDestroyNotify)offer_clear);
    g_ptr_array_add(shares, share);
    return share;
}

static Bundle bundle_for(const Router *router, const Parcel *parcel, const Target *target)
{
    const Message *message = parcel->message;
    GString *content = parcel_as_file(parcel);
    g_autofree char *name = parcel_file_name(parcel, router->destination);
    ReadOptions options = {.charset = message->default_charset ? message->default_charset : "UTF-8",
                           .max_message_size = content->len + 1};
    return bundle_of_bytes(target->format, content, name, options, NULL);
}

/* All of its targets get it, or none. */
static void share_out(const Router *router, Parcel *parcel, const ParcelId *id, GPtrArray *shares)
{
    const GPtrArray *targets = parcel->targets;
    g_autoptr(GArray) bundles = g_array_new(false, false, sizeof(Bundle));
    g_array_set_clear_func(bundles, (GDestroyNotify)bundle_clear);
    for (unsigned i = 0; i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        Bundle bundle = bundle_for(router, parcel, target);
        g_array_append_val(bundles, bundle);
        if (bundle.count == 0) {
            outcome_set(&parcel->outcome, VERDICT_REJECTED,
                        "the folder %s has Format: %s, and finds no message in this %s",
                        target->name, target->format->name, parcel->message->format->name);
            return;
        }
    }
    for (unsigned i = 0; i < targets->len; i++) {
        Bundle *bundle = &g_array_index(bundles, Bundle, i);
        Offer offer = {
            .bundle = *bundle, .sender = router->sender, .id = span_of_id(id), .keep_for = NEVER};
        *bundle = (Bundle){0};
        Share *share = share_of(shares, targets->pdata[i]);
        g_array_append_val(share->offers, offer);
        g_ptr_array_add(share->parcels, parcel);
    }
    parcel->outcome.verdict = VERDICT_ACCEPTED;
    parcel->outcome.transmitted = targets->len > 0;
    if (targets->len == 0)
        parcel->outcome.reason = g_strdup(NOT_SENT "dropped on purpose, by a line of Routes");
}

static void hand_over(const Share *share)
{
    g_autoptr(Tray) tray = tray_hold(share->target->path);
    g_autoptr(GError) error = NULL;
    Offer *offers = &g_array_index(share->offers, Offer, 0);
    bool stored =
        tray_store(tray, (Deposit){.offers = offers, .count = share->offers->len}, &error);
    for (unsigned i = 0; i < share->parcels->len; i++) {
        Outcome *outcome = &((Parcel *)share->parcels->pdata[i])->outcome;
        if (stored) {
            if (!outcome->onward)
                outcome->onward = g_string_new(NULL);
            g_string_append_printf(outcome->onward, "%" PRIu64 " %s\n", offers[i].number,
                                   share->target->name);
            continue;
        }
        bool needs_a_person = error->code == 0 || error->code == ENOENT || error->code == EACCES;
        outcome_set(outcome, needs_a_person ? VERDICT_SETUP_PROBLEM : VERDICT_TRY_LATER,
                    "the folder %s cannot take messages: %s", share->target->name, error->message);
        outcome->transmitted = false;
    }
}

static void deliver(Session *session, Parcel *const *parcels, size_t count)
{
    g_autoptr(GPtrArray) shares = g_ptr_array_new_with_free_func(share_free);
    g_autofree ParcelId *ids = g_new(ParcelId, count);
    for (size_t i = 0; i < count; i++) {
        ids[i] = parcel_id(parcels[i]);
        share_out((const Router *)session, parcels[i], &ids[i], shares);
    }
    for (unsigned i = 0; i < shares->len; i++)
        hand_over(shares->pdata[i]);
}

static bool check(const Destination *destination, const char **key, GError **error)
{
    *key = "URL";
    return !*destination->url ||
           fail(error, "Type: ROUTE sends to the folders in Routes; remove the URL");
}

static Session *open_session(const SessionOptions *options)
{
    const Destination *to = options->destination;
    Router *router = g_new(Router, 1);
    *router = (Router){{&route_transport}, to, g_strconcat(to->folder, "/", to->name, NULL)};
    return &router->session;
}

static void close_session(Session *session)
{
    g_free(((Router *)session)->sender);
    g_free(session);
}

static Contact contact(G_GNUC_UNUSED Session *session)
{
    return (Contact){true, STEP_REPLY, g_strdup("each folder in Routes is a connection")};
}

const Transport route_transport = {
    .name = "ROUTE",
    .batch_size = 1000,
    .gives_no_reply = true,
    .keys = OWN_KEYS("Routes"),
    .check = check,
    .open = open_session,
    .deliver = deliver,
    .close = close_session,
    .contact = contact,
};
