#include "source/link_receiver.h"

#include "format/charset.h"
#include "source/link_pieces.h"

/* What must wait while the door is shut, and what need not. */
#define CARGO FRAME_PACKET, FRAME_LARGE, FRAME_PIECE, FRAME_IDLE
#define ERRANDS FRAME_ASK, FRAME_KEPT

enum {
    /* Outcomes that must wait for a place gather, and then compress better. */
    FRAMES_ON_THEIR_WAY = 2,
    LARGEST_REPLY = 24 * 1024 * 1024,
};

struct Receiver {
    Door *door;
    Channel *channel;
    char *sender;
    char *mark_key;
    Pieces pieces;

    uint64_t paid_through;
    GQueue unsettled; /* for each frame of outcomes that is not kept yet, an array of its numbers */
    bool has_said_wait;
    bool is_done;
};

Hello receiver_hello(const SourceOptions *options)
{
    return hello_of(false, options->format, options->line->charset, options->line->timeout);
}

Receiver *receiver_new(Door *door, Channel *channel, const char *site)
{
    Receiver *receiver = g_new(Receiver, 1);
    char *sender = g_strconcat("link ", site, NULL);
    *receiver = (Receiver){door, channel_ref(channel), sender,
                           .mark_key = g_strconcat("mark of ", sender, NULL),
                           .pieces = {.door = door, .sender = sender}};
    return receiver;
}

void receiver_free(Receiver *receiver)
{
    g_queue_clear_full(&receiver->unsettled, (GDestroyNotify)g_array_unref);
    channel_unref(receiver->channel);
    g_free(receiver->sender);
    g_free(receiver->mark_key);
    g_free(receiver);
}

bool receiver_is_done(const Receiver *receiver)
{
    return receiver->is_done;
}

static bool owes(const Receiver *receiver, Span id, bool *is_owed, GError **error)
{
    return tray_owes(door_tray(receiver->door), receiver->sender, id, is_owed, error);
}

/* Outcomes */

static void write_debt(GString *body, LinkId *last, Debt *debt)
{
    Outcome *outcome = &debt->outcome;
    if (span_of(outcome->reason).length + span_of_string(outcome->response).length +
            span_of_string(outcome->update).length >
        LARGEST_REPLY) {
        Verdict verdict = outcome->verdict;
        outcome_clear(outcome);
        outcome_set(outcome, verdict,
                    "the reply is too large for the link; see response/ in the receiving folder");
    }
    LinkId id;
    get_bytes(&(Fields){.rest = span_of_string(debt->id)}, &id, sizeof id);
    tiding_write(body, last, id, outcome);
}

static bool pay(Receiver *receiver, GError **error)
{
    while (receiver->unsettled.length < FRAMES_ON_THEIR_WAY) {
        g_autoptr(GArray) debts =
            door_read_debts(receiver->door, receiver->sender, receiver->paid_through, error);
        if (!debts || debts->len == 0)
            return debts != NULL;
        GArray *numbers = g_array_new(false, false, sizeof(uint64_t));
        g_autoptr(GString) body = g_string_new(NULL);
        LinkId last = {0};
        for (unsigned i = 0; i < MIN(debts->len, MOST_IN_A_PACKET) && body->len < LARGEST_REPLY;
             i++) {
            Debt *debt = &g_array_index(debts, Debt, i);
            write_debt(body, &last, debt);
            g_array_append_val(numbers, debt->number);
            receiver->paid_through = debt->number;
        }
        g_queue_push_tail(&receiver->unsettled, numbers);
        channel_send(receiver->channel, FRAME_OUTCOMES, span_of_string(body));
    }
    return true;
}

/* A sender ignores an outcome that it does not await, and keeps the frame all the same. So once it
 * repeats a message, nothing that is on its way may count as paid. */
static void pay_again(Receiver *receiver)
{
    receiver->paid_through = 0;
    for (const GList *place = receiver->unsettled.head; place; place = place->next)
        g_array_set_size(place->data, 0);
}

static bool settle(Receiver *receiver, GError **error)
{
    g_autoptr(GArray) numbers = g_queue_pop_head(&receiver->unsettled);
    if (!numbers)
        return fail(error, "the sender kept outcomes that it was not given");
    return numbers->len == 0 ||
           tray_settle_debts(door_tray(receiver->door), receiver->sender,
                             &g_array_index(numbers, uint64_t, 0), numbers->len, error);
}

static bool answer(const Receiver *receiver, Span id, GError **error)
{
    bool is_owed;
    if (id.length != sizeof(LinkId))
        return frame_fail_as_malformed(FRAME_ASK, error);
    if (!owes(receiver, id, &is_owed, error))
        return false;
    g_autoptr(GString) body = g_string_new(NULL);
    put_number(body, is_owed);
    string_append_span(body, id);
    channel_send(receiver->channel, FRAME_OWED, span_of_string(body));
    return true;
}

/* Large messages */

static bool begin_large(Receiver *receiver, Fields fields, GError **error)
{
    LinkId id;
    Digest digest;
    get_bytes(&fields, &id, sizeof id);
    uint64_t size = get_number(&fields);
    get_bytes(&fields, &digest, sizeof digest);
    if (!fields_ended_well(&fields))
        return frame_fail_as_malformed(FRAME_LARGE, error);

    const SourceOptions *options = door_options(receiver->door);
    size_t room_for_mark = format_is_text(options->format) ? strlen(UTF8_MARK) : 0;
    size_t largest = options->max_message_size;
    bool is_stored;
    if (!owes(receiver, span_of_link_id(&id), &is_stored, error))
        return false;
    if (is_stored)
        channel_send_number(receiver->channel, FRAME_HAVE, size);
    else if (size > largest + room_for_mark)
        channel_send_number(receiver->channel, FRAME_TOO_BIG, largest);
    else if (pieces_begin(&receiver->pieces, id, size, digest, error))
        channel_send_number(receiver->channel, FRAME_HAVE, receiver->pieces.held);
    else
        return false;
    return true;
}

static bool add_piece(Receiver *receiver, Span piece, GError **error)
{
    if (piece.length == 0 || piece.length != pieces_next_size(&receiver->pieces))
        return frame_fail_as_malformed(FRAME_PIECE, error);
    if (!pieces_add(&receiver->pieces, piece, error))
        return false;
    channel_prove(receiver->channel);
    channel_send_number(receiver->channel, FRAME_HAVE, receiver->pieces.held);
    return true;
}

/* One that is owed is stored already, so its content will not be looked at. */
static GString *content_of_large(Receiver *receiver, const Item *item, GError **error)
{
    bool is_stored;
    if (!owes(receiver, span_of_link_id(&item->id), &is_stored, error))
        return NULL;
    return is_stored ? g_string_new(NULL) : pieces_join(&receiver->pieces, item->id, error);
}

/* Packets */

static bool store(Receiver *receiver, const Packet *packet, const Mark *mark, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    put_mark(value, mark);
    g_autoptr(GArray) bookmarks = g_array_new(false, false, sizeof(Bookmark));
    g_array_append_val(bookmarks,
                       ((Bookmark){span_of(receiver->mark_key), span_of_string(value), 0}));

    g_autoptr(GStringChunk) strings = g_string_chunk_new(BUFSIZ);
    g_autofree Consignment *consignments = g_new(Consignment, packet->items->len);
    bool has_repeat = false;
    for (unsigned i = 0; i < packet->items->len; i++) {
        const Item *item = &g_array_index(packet->items, Item, i);
        GString *large = NULL;
        if (item->is_in_pieces) {
            large = content_of_large(receiver, item, error);
            if (!large)
                return false;
            pieces_forget(&receiver->pieces, bookmarks, strings);
        }
        consignments[i] = (Consignment){
            .sender = receiver->sender,
            .content = item->content,
            .given = large,
            .name = g_string_chunk_insert_len(strings, item->name.data, (gssize)item->name.length),
            .lasting_id = span_of_link_id(&item->id),
            .outcome_goes_home = true,
            .found_repeat = &has_repeat,
        };
    }
    if (!door_store(receiver->door, consignments, packet->items->len,
                    &g_array_index(bookmarks, Bookmark, 0), bookmarks->len, error))
        return false;
    if (has_repeat)
        pay_again(receiver);
    return true;
}

static bool have_one_token(const Mark *a, const Mark *b)
{
    return memcmp(a->token, b->token, sizeof a->token) == 0;
}

/* Moves the folder's `mark` on, if the packet is to be stored. */
static Footing find_footing(Mark *mark, const Packet *packet)
{
    if (have_one_token(mark, &packet->mark))
        return FOOTING_IN_STEP;
    bool is_in_step = have_one_token(mark, &packet->previous);
    if (!is_in_step && mark->count <= packet->previous.count)
        return FOOTING_RECEIVER_BEHIND;
    mark->count++;
    memcpy(mark->token, packet->mark.token, sizeof mark->token);
    return is_in_step ? FOOTING_IN_STEP : FOOTING_SENDER_BEHIND;
}

static bool take_packet(Receiver *receiver, Fields fields, GError **error)
{
    g_auto(Packet) packet = {0};
    g_autoptr(GString) value = g_string_new(NULL);
    if (!packet_read(fields, &packet, error) ||
        !door_read_bookmark(receiver->door, span_of(receiver->mark_key), value, error))
        return false;
    Hello own = receiver_hello(door_options(receiver->door));
    if (!hellos_agree(&own, &(Hello){.sends = true, .format = packet.format}, error)) {
        channel_refuse(receiver->channel, VERDICT_SETUP_PROBLEM, (*error)->message);
        return false;
    }
    Mark mark = get_mark(&(Fields){.rest = span_of_string(value)});
    Footing footing = find_footing(&mark, &packet);
    if (footing != FOOTING_RECEIVER_BEHIND && !store(receiver, &packet, &mark, error))
        return false;
    if (footing != FOOTING_IN_STEP) {
        log_line(door_log(receiver->door), "%s", footing_explain(footing));
        pay_again(receiver);
    }
    put_number(g_string_truncate(value, 0), footing);
    put_mark(value, &mark);
    channel_prove(receiver->channel);
    channel_send(receiver->channel, FRAME_STORED, span_of_string(value));
    return true;
}

static bool heed(Receiver *receiver, LinkFrame *frame, GError **error)
{
    Fields fields;
    if (!frame_unpack(frame, &fields, error))
        return false;
    if (strchr(KINDS(CARGO), (int)frame->kind)) {
        receiver->has_said_wait = false;
        receiver->is_done = frame->kind == FRAME_IDLE;
    }
    switch (frame->kind) {
    case FRAME_PACKET:
        return take_packet(receiver, fields, error);
    case FRAME_LARGE:
        return begin_large(receiver, fields, error);
    case FRAME_PIECE:
        return add_piece(receiver, fields.rest, error);
    case FRAME_ASK:
        return answer(receiver, fields.rest, error);
    case FRAME_KEPT:
        return settle(receiver, error);
    default:
        return true;
    }
}

static bool work(Receiver *receiver, GError **error)
{
    Channel *channel = receiver->channel;
    for (;;) {
        bool takes_cargo = door_is_open(receiver->door) && !channel_has_ended(channel, NULL);
        g_autoptr(LinkFrame) frame =
            channel_take(channel, takes_cargo ? KINDS(CARGO, ERRANDS) : KINDS(ERRANDS));
        if (!frame)
            break;
        if (!heed(receiver, frame, error))
            return false;
    }
    if (!receiver->has_said_wait && !door_is_open(receiver->door) &&
        channel_has(channel, KINDS(FRAME_PACKET, FRAME_LARGE, FRAME_PIECE))) {
        channel_send(channel, FRAME_WAIT, span_of(NULL));
        receiver->has_said_wait = true;
    }
    return channel_has_ended(channel, NULL) || pay(receiver, error);
}

void receiver_work(Receiver *receiver)
{
    g_autoptr(GError) error = NULL;
    if (!work(receiver, &error))
        channel_refuse(receiver->channel, VERDICT_TRY_LATER, error->message);
}
