#include "transport/link_sending.h"

#include "link/packet.h"
#include "transport/link_tether.h"
#include "transport/parcel.h"
#include "tray/tray.h"
#include "util/digest.h"

#include <inttypes.h>
#include <sys/random.h>

#define BOOKMARK "link sent"

enum {
    LARGEST_IN_A_PACKET = 4 * PIECE_SIZE,
    PIECES_ON_THEIR_WAY = 16,
};

G_STATIC_ASSERT(sizeof(LinkId) == sizeof(ParcelId));

/* One packet's worth. */
typedef struct {
    const SessionOptions *options;
    Tray *tray;
    Parcel *const *parcels;
    Packet packet;
    Span large;        /* the content, if it goes in pieces */
    GPtrArray *copies; /* of the contents that differ from their messages */
    GPtrArray *names;
    bool went_out;
    Footing footing;
    Mark receivers_mark;
} Shipment;

static void shipment_clear(Shipment *shipment)
{
    packet_clear(&shipment->packet);
    g_ptr_array_unref(shipment->copies);
    g_ptr_array_unref(shipment->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shipment, shipment_clear)

/* Marks */

static bool save_marks(Tray *tray, const Mark *stored, const Mark *sent, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    put_mark(value, stored);
    if (sent)
        put_mark(value, sent);
    Bookmark bookmark = {span_of(BOOKMARK), span_of_string(value), 0};
    return tray_store(tray, (Deposit){.bookmarks = &bookmark, .bookmark_count = 1}, error);
}

/* A mark is on disk before it is sent, and is used again until it is known to have arrived; so no
 * crash looks like a return to an old copy. */
static bool choose_marks(Tray *tray, Packet *packet, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    if (!tray_read_bookmark(tray, span_of(BOOKMARK), value, error))
        return false;
    Fields fields = {.rest = span_of_string(value)};
    packet->previous = get_mark(&fields);
    packet->mark = get_mark(&fields);
    if (fields.is_faulty) {
        packet->mark.count = packet->previous.count + 1;
        if (getentropy(packet->mark.token, sizeof packet->mark.token) != 0)
            return fail_errno(error, "cannot get random bytes");
    }
    return save_marks(tray, &packet->previous, &packet->mark, error);
}

/* On the line */

static bool refuse_reply(Channel *channel, const LinkFrame *reply)
{
    g_autoptr(GError) error = NULL;
    frame_fail_as_malformed(reply->kind, &error);
    channel_refuse(channel, VERDICT_TRY_LATER, error->message);
    return false;
}

/* If none comes, the channel is ended, so that it cannot be taken for the reply to another. */
static LinkFrame *await_reply(const SessionOptions *options, Channel *channel)
{
    int64_t began = g_get_monotonic_time(), timeout = options->destination->timeout;
    bool must_wait = false;
    for (int64_t deadline = began + timeout;
         g_get_monotonic_time() < deadline && !*options->cancelled;
         deadline = MAX(began, channel_moved_at(channel)) + timeout) {
        LinkFrame *frame =
            channel_await(channel, KINDS(FRAME_STORED, FRAME_HAVE, FRAME_TOO_BIG, FRAME_WAIT),
                          deadline, options->cancelled);
        if (frame ? frame->kind != FRAME_WAIT : channel_has_ended(channel, NULL))
            return frame;
        must_wait |= frame != NULL;
        g_clear_pointer(&frame, link_frame_free);
    }
    if (must_wait && !*options->cancelled)
        channel_refuse(channel, VERDICT_TRY_LATER,
                       "the receiving folder took no messages within Timeout; its log says why "
                       "senders must wait");
    channel_abandon(channel, "the link made no progress within Timeout; if this lasts, check the "
                             "line and the other site");
    return NULL;
}

/* Sets `*held` to how much of a large message the receiver has, or rejects the parcel. */
static bool hear_progress(const Shipment *shipment, Channel *channel, Span content, uint64_t *held)
{
    g_autoptr(LinkFrame) reply = await_reply(shipment->options, channel);
    if (!reply)
        return false;
    Fields fields = {.rest = span_of_string(reply->body)};
    *held = get_number(&fields);
    if (reply->kind == FRAME_TOO_BIG)
        outcome_set(&shipment->parcels[0]->outcome, VERDICT_REJECTED,
                    "it has %zu bytes, and the receiving folder's Max Message Size is %" PRIu64
                    "; raise it there",
                    content.length, *held);
    else if (reply->kind != FRAME_HAVE || fields.is_faulty || *held > content.length)
        return refuse_reply(channel, reply);
    return true;
}

static bool is_rejected(const Shipment *shipment)
{
    return shipment->parcels[0]->outcome.verdict == VERDICT_REJECTED;
}

static bool send_pieces(const Shipment *shipment, Channel *channel, const LinkId *id)
{
    Span content = shipment->large;
    Digest digest = digest_of_one(content);
    g_autoptr(GString) body = g_string_new(NULL);
    string_append_span(body, span_of_link_id(id));
    put_number(body, content.length);
    string_append_span(body, span_of_digest(&digest));
    channel_send(channel, FRAME_LARGE, span_of_string(body));

    uint64_t held;
    if (!hear_progress(shipment, channel, content, &held))
        return false;
    if (held > 0 && held < content.length && !is_rejected(shipment))
        log_line(shipment->options->log, "a large message resumes at byte %" PRIu64 " of %zu", held,
                 content.length);
    for (size_t sent = held; held < content.length && !is_rejected(shipment);) {
        while (sent < MIN(content.length, held + PIECES_ON_THEIR_WAY * PIECE_SIZE)) {
            Span piece = {content.data + sent, MIN(content.length - sent, PIECE_SIZE)};
            channel_send(channel, FRAME_PIECE, piece);
            sent += piece.length;
        }
        if (!hear_progress(shipment, channel, content, &held))
            return false;
        channel_prove(channel);
    }
    return true;
}

static bool ship(Channel *channel, void *data)
{
    Shipment *shipment = data;
    const Item *first = &g_array_index(shipment->packet.items, Item, 0);
    if (first->is_in_pieces && !send_pieces(shipment, channel, &first->id))
        return false;
    if (is_rejected(shipment))
        return true;
    g_autoptr(GString) body = packet_write(&shipment->packet);
    channel_send(channel, FRAME_PACKET, span_of_string(body));
    shipment->went_out = true;
    g_autoptr(LinkFrame) reply = await_reply(shipment->options, channel);
    if (!reply)
        return false;
    Fields fields = {.rest = span_of_string(reply->body)};
    uint64_t footing = get_number(&fields);
    shipment->receivers_mark = get_mark(&fields);
    if (reply->kind != FRAME_STORED || fields.is_faulty || footing > FOOTING_RECEIVER_BEHIND)
        return refuse_reply(channel, reply);
    shipment->footing = (Footing)footing;
    channel_prove(channel);
    return true;
}

/* Packing */

static bool is_large(const Parcel *parcel)
{
    return parcel->message->text->len > LARGEST_IN_A_PACKET;
}

static void add_item(Shipment *shipment, const Parcel *parcel)
{
    GString *copy = parcel_needs_mark(parcel) ? parcel_as_file(parcel) : NULL;
    Span content = span_of_string(copy ? copy : parcel->message->text);
    char *name = parcel->message->format->shares_files
                     ? NULL
                     : parcel_file_name(parcel, shipment->options->destination);
    if (copy)
        g_ptr_array_add(shipment->copies, copy);
    g_ptr_array_add(shipment->names, name);
    Item item = {.is_in_pieces = is_large(parcel), .name = span_of(name)};
    *(item.is_in_pieces ? &shipment->large : &item.content) = content;
    ParcelId id = parcel_id(parcel);
    memcpy(&item.id, &id, sizeof id);
    g_array_append_val(shipment->packet.items, item);
}

/* Of the first parcels that can travel together. Batch Size keeps them below a packet's limit. */
static Shipment shipment_of(const SessionOptions *options, Tray *tray, Parcel *const *parcels,
                            size_t count)
{
    const Format *format = parcels[0]->message->format;
    Shipment shipment = {
        options,
        tray,
        parcels,
        {.format = span_of(format->name), .items = g_array_new(false, false, sizeof(Item))},
        .copies = g_ptr_array_new_with_free_func((GDestroyNotify)string_free),
        .names = g_ptr_array_new_with_free_func(g_free),
    };
    add_item(&shipment, parcels[0]);
    for (size_t i = 1; i < count && !is_large(parcels[0]) && !is_large(parcels[i]) &&
                       parcels[i]->message->format == format;
         i++)
        add_item(&shipment, parcels[i]);
    return shipment;
}

/* Whoever skips one of these must hear that it may have been stored. */
static void fail_shipment(const Shipment *shipment, Outcome *failure)
{
    bool may_be_stored = shipment->went_out && failure->verdict == VERDICT_TRY_LATER;
    for (unsigned i = 0; i < (may_be_stored ? shipment->packet.items->len : 1); i++) {
        outcome_set(&shipment->parcels[i]->outcome, failure->verdict, "%s", failure->reason);
        shipment->parcels[i]->outcome.transmitted = may_be_stored;
    }
    outcome_clear(failure);
}

/* Returns whether the next may follow. */
static bool dispatch(Shipment *shipment)
{
    const SessionOptions *options = shipment->options;
    Outcome failure = {0};
    g_autoptr(GError) error = NULL;
    if (!choose_marks(shipment->tray, &shipment->packet, &error))
        outcome_set(&failure, VERDICT_TRY_LATER, "%s", error->message);
    if (error || !tether_use(options, ship, shipment, &failure)) {
        fail_shipment(shipment, &failure);
        return false;
    }
    if (is_rejected(shipment))
        return true;
    if (shipment->footing != FOOTING_IN_STEP)
        log_line(options->log, "%s", footing_explain(shipment->footing));

    /* What the receiver has forgotten must go first. */
    bool is_stored = shipment->footing != FOOTING_RECEIVER_BEHIND;
    if ((is_stored || options->start_over(options->data, "the receiving folder has lost track")) &&
        !save_marks(shipment->tray, &shipment->receivers_mark, NULL, &error) && !is_stored)
        outcome_set(&shipment->parcels[0]->outcome, VERDICT_TRY_LATER, "%s", error->message);
    for (unsigned i = 0; is_stored && i < shipment->packet.items->len; i++)
        shipment->parcels[i]->outcome = (Outcome){VERDICT_PENDING, .transmitted = true};
    return is_stored;
}

void link_send(const SessionOptions *options, Parcel *const *parcels, size_t count)
{
    g_autoptr(Tray) tray = tray_hold(options->destination->folder);
    for (size_t i = 0; i < count; i++)
        outcome_clear(&parcels[i]->outcome);
    for (size_t done = 0; done < count;) {
        g_auto(Shipment) shipment = shipment_of(options, tray, parcels + done, count - done);
        if (!dispatch(&shipment))
            return;
        done += shipment.packet.items->len;
    }
}
