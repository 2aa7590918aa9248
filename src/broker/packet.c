#include "broker/packet.h"

#include "format/charset.h"

enum {
    POOL_PAGE = 512,
    LONGEST_REASON = 16 * 1024, /* all the properties must fit in one frame */
};

Packet *packet_new(amqp_channel_t channel, uint64_t tag, amqp_bytes_t routing_key)
{
    Packet *packet = g_new(Packet, 1);
    *packet = (Packet){
        .channel = channel, .tag = tag, .routing_key = span_dup(span_of_bytes(routing_key))};
    init_amqp_pool(&packet->pool, POOL_PAGE);
    return packet;
}

void packet_free(Packet *packet)
{
    g_free(packet->routing_key);
    g_clear_pointer(&packet->body, string_free);
    empty_amqp_pool(&packet->pool);
    g_free(packet);
}

void packets_clear(GQueue *packets)
{
    g_queue_clear_full(packets, (GDestroyNotify)packet_free);
}

bool packet_take_header(Packet *packet, amqp_bytes_t raw, uint64_t size)
{
    amqp_bytes_t copy;
    amqp_pool_alloc_bytes(&packet->pool, raw.len, &copy);
    void *decoded;
    if (!copy.bytes || packet->body)
        return false;
    memcpy(copy.bytes, raw.bytes, raw.len);
    /* The library leaves what is absent as the pool gave it, and a new pool gives zeros. */
    if (amqp_decode_properties(AMQP_BASIC_CLASS, &packet->pool, copy, &decoded) < 0)
        return false;
    packet->properties = *(amqp_basic_properties_t *)decoded;
    packet->size = size;
    packet->body = g_string_new(NULL);
    return true;
}

static amqp_field_value_t look_up(const amqp_table_t *table, const char *name)
{
    for (int i = 0; i < table->num_entries; i++)
        if (span_is(span_of_bytes(table->entries[i].key), name))
            return table->entries[i].value;
    return (amqp_field_value_t){.kind = AMQP_FIELD_KIND_VOID};
}

Span table_text(const amqp_table_t *table, const char *name)
{
    amqp_field_value_t field = look_up(table, name);
    return field.kind == AMQP_FIELD_KIND_UTF8 || field.kind == AMQP_FIELD_KIND_BYTES
               ? span_of_bytes(field.value.bytes)
               : span_of(NULL);
}

Span packet_header(const Packet *packet, const char *name)
{
    return table_text(&packet->properties.headers, name);
}

int64_t packet_times_given_back(const Packet *packet)
{
    amqp_field_value_t field = look_up(&packet->properties.headers, "x-delivery-count");
    return field.kind == AMQP_FIELD_KIND_I64 ? field.value.i64 : 0;
}

static GString *part_of(const GString *body, size_t start, size_t end)
{
    return start < end ? g_string_new_len(body->str + start, (gssize)(end - start)) : NULL;
}

bool packet_read_outcome(const Packet *packet, Outcome *outcome)
{
    Span verdict = packet_header(packet, HEADER_VERDICT);
    bool accepted = span_is(verdict, "accepted");
    if (!accepted && !span_is(verdict, "rejected"))
        return false;
    Span reason = packet_header(packet, HEADER_REASON);
    g_autofree char *digits = span_dup(packet_header(packet, HEADER_UPDATE_SIZE));
    const GString *body = packet->body;
    uint64_t update_size = g_ascii_strtoull(digits, NULL, 10);
    size_t cut = body->len - MIN(update_size, body->len);
    *outcome = (Outcome){
        .verdict = accepted ? VERDICT_ACCEPTED : VERDICT_REJECTED,
        .reason = reason.length > 0 || !accepted
                      ? g_utf8_make_valid(reason.data, (gssize)reason.length)
                      : NULL,
        .response = part_of(body, 0, cut),
        .update = part_of(body, cut, body->len),
    };
    return true;
}

Span packet_fit_reason(const char *reason)
{
    return charset_slice_utf8(span_of(reason), 0, LONGEST_REASON);
}

amqp_table_entry_t entry_of_text(const char *name, Span text)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name),
                                {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of(text)}}};
}

amqp_table_entry_t entry_of_number(const char *name, int32_t number)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name), {AMQP_FIELD_KIND_I32, {.i32 = number}}};
}

amqp_table_entry_t entry_of_yes(const char *name)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name),
                                {AMQP_FIELD_KIND_BOOLEAN, {.boolean = true}}};
}
