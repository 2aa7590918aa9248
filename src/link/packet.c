#include "link/packet.h"

enum {
    NEW_FILE = 1,
    NEW_ORDINAL = 2,
    IN_PIECES = 4,
    ALL_FLAGS = 7,

    LONGEST_NAME = 1024,
};

void put_mark(GString *out, const Mark *mark)
{
    put_number(out, mark->count);
    g_string_append_len(out, mark->token, sizeof mark->token);
}

Mark get_mark(Fields *fields)
{
    Mark mark = {.count = get_number(fields)};
    get_bytes(fields, mark.token, sizeof mark.token);
    return mark;
}

const char *footing_explain(Footing footing)
{
    return footing == FOOTING_SENDER_BEHIND
               ? "the sending folder does not remember its last packets: it was restored from an "
                 "old copy or replaced, or two folders use one login; new messages are stored, and "
                 "repeats are not"
               : "the receiving folder does not remember the last packets: it was restored from an "
                 "old copy, wiped or replaced; check that it has what it accepted before";
}

static void put_id(GString *out, LinkId *last, LinkId id, unsigned flags)
{
    uint64_t ordinal = GUINT64_FROM_BE(id.ordinal);
    if (memcmp(id.file, last->file, sizeof id.file) != 0)
        flags |= NEW_FILE;
    if (ordinal != (flags & NEW_FILE ? 0 : GUINT64_FROM_BE(last->ordinal)) + 1)
        flags |= NEW_ORDINAL;
    put_number(out, flags);
    if (flags & NEW_FILE)
        g_string_append_len(out, id.file, sizeof id.file);
    if (flags & NEW_ORDINAL)
        put_number(out, ordinal);
    *last = id;
}

/* Moves `id` on from the one before, and returns the flags. */
static uint64_t get_id(Fields *fields, LinkId *id)
{
    uint64_t flags = get_number(fields);
    fields->is_faulty |= flags > ALL_FLAGS;
    uint64_t ordinal = flags & NEW_FILE ? 1 : GUINT64_FROM_BE(id->ordinal) + 1;
    if (flags & NEW_FILE)
        get_bytes(fields, id->file, sizeof id->file);
    if (flags & NEW_ORDINAL)
        ordinal = get_number(fields);
    id->ordinal = GUINT64_TO_BE(ordinal);
    return flags;
}

void packet_clear(Packet *packet)
{
    g_clear_pointer(&packet->items, g_array_unref);
}

GString *packet_write(const Packet *packet)
{
    GString *body = g_string_new(NULL);
    put_mark(body, &packet->previous);
    put_mark(body, &packet->mark);
    put_string(body, packet->format);
    LinkId last = {0};
    for (unsigned i = 0; i < packet->items->len; i++) {
        const Item *item = &g_array_index(packet->items, Item, i);
        put_id(body, &last, item->id, item->is_in_pieces ? IN_PIECES : 0);
        put_string(body, item->name);
        put_string(body, item->content);
    }
    return body;
}

static bool check_count(const GArray *list, const Fields *fields, GError **error)
{
    return list->len < MOST_IN_A_PACKET || !fields_remain(fields) ||
           fail(error, "a packet is too large: it lists more than %d messages", MOST_IN_A_PACKET);
}

bool packet_read(Fields fields, Packet *packet, GError **error)
{
    packet->previous = get_mark(&fields);
    packet->mark = get_mark(&fields);
    packet->format = get_string(&fields);
    packet->items = g_array_new(false, false, sizeof(Item));
    for (Item item = {0}; fields_remain(&fields);) {
        item.is_in_pieces = get_id(&fields, &item.id) & IN_PIECES;
        item.name = get_string(&fields);
        item.content = get_string(&fields);
        bool is_alone = packet->items->len == 0 && !fields_remain(&fields);
        fields.is_faulty |= item.name.length > LONGEST_NAME || (item.is_in_pieces && !is_alone);
        g_array_append_val(packet->items, item);
        if (!check_count(packet->items, &fields, error))
            return false;
    }
    return (!fields.is_faulty && packet->format.length > 0) ||
           frame_fail_as_malformed(FRAME_PACKET, error);
}

void tiding_write(GString *out, LinkId *last, LinkId id, const Outcome *outcome)
{
    put_id(out, last, id, 0);
    put_number(out, outcome->verdict);
    put_string(out, span_of(outcome->reason));
    put_string(out, span_of_string(outcome->response));
    put_string(out, span_of_string(outcome->update));
}

static Outcome get_outcome(Fields *fields)
{
    uint64_t verdict = get_number(fields);
    fields->is_faulty |= verdict < VERDICT_ACCEPTED || verdict > VERDICT_TRY_LATER;
    Outcome outcome = {.verdict = fields->is_faulty ? VERDICT_NONE : (Verdict)verdict};
    Span reason = get_string(fields);
    if (reason.length > 0)
        outcome.reason = g_utf8_make_valid(reason.data, (gssize)reason.length);
    else if (verdict != VERDICT_ACCEPTED)
        outcome.reason = g_strdup("the receiving site gave no reason");
    outcome.response = get_optional_string(fields);
    outcome.update = get_optional_string(fields);
    return outcome;
}

static void tiding_clear(void *tiding)
{
    outcome_clear(&((Tiding *)tiding)->outcome);
}

GArray *tidings_read(Fields fields, GError **error)
{
    g_autoptr(GArray) tidings = g_array_new(false, false, sizeof(Tiding));
    g_array_set_clear_func(tidings, tiding_clear);
    for (Tiding tiding = {0}; fields_remain(&fields);) {
        get_id(&fields, &tiding.id);
        tiding.outcome = get_outcome(&fields);
        g_array_append_val(tidings, tiding);
        if (!check_count(tidings, &fields, error))
            return NULL;
    }
    if (!fields.is_faulty)
        return g_steal_pointer(&tidings);
    frame_fail_as_malformed(FRAME_OUTCOMES, error);
    return NULL;
}
