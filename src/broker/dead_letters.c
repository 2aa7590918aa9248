#include "broker/dead_letters.h"

#include <inttypes.h>

#define HEADER_CAUSE "smm-dead-reason"
#define HEADER_QUEUE "smm-dead-queue"
#define HEADER_REPLY_QUEUE "smm-dead-reply-queue"

/* The broker would act on the last two. */
static bool is_stale(Span header)
{
    static const char *const starts[] = {"smm-dead-",      HEADER_RESENT,   "x-death",
                                         "x-first-death-", "x-last-death-", "x-delivery-count"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (span_starts_with(header, starts[i]))
            return true;
    return span_is(header, "CC") || span_is(header, "BCC");
}

static bool publish_copy(Broker *broker, const char *queue, const Packet *packet,
                         amqp_table_t added)
{
    amqp_basic_properties_t properties = packet->properties;
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(amqp_table_entry_t));
    for (int i = 0; i < properties.headers.num_entries; i++)
        if (!is_stale(span_of_bytes(properties.headers.entries[i].key)))
            g_array_append_val(headers, properties.headers.entries[i]);
    g_array_append_vals(headers, added.entries, (unsigned)added.num_entries);
    properties.headers = (amqp_table_t){(int)headers->len, (void *)headers->data};
    properties._flags |= AMQP_BASIC_HEADERS_FLAG;
    /* It must not expire, and the broker lets nobody publish in another user's name. */
    properties._flags &= ~(amqp_flags_t)(AMQP_BASIC_EXPIRATION_FLAG | AMQP_BASIC_USER_ID_FLAG);
    return broker_publish(broker, span_of(queue), properties, span_of_string(packet->body));
}

bool dead_letters_add_request(Broker *broker, Layout layout, const Packet *request,
                              const char *queue, const char *reason)
{
    amqp_table_entry_t added[] = {entry_of_text(HEADER_CAUSE, packet_fit_reason(reason)),
                                  entry_of_text(HEADER_QUEUE, span_of(queue))};
    return publish_copy(broker, layout_dead_letters(layout).text, request, TABLE_OF(added));
}

bool dead_letters_add_reply(Broker *broker, Layout layout, const Packet *reply, const char *reason)
{
    amqp_table_entry_t added[] = {entry_of_text(HEADER_CAUSE, span_of(reason)),
                                  entry_of_text(HEADER_REPLY_QUEUE, span_of(reply->routing_key))};
    return publish_copy(broker, layout_dead_letters(layout).text, reply, TABLE_OF(added));
}

/* A request whose partition is no longer in use goes to the first. */
static char *home_of(const Packet *packet, Layout layout)
{
    Span queue = packet_header(packet, HEADER_REPLY_QUEUE);
    if (queue.length > 0)
        return span_dup(queue);
    queue = packet_header(packet, HEADER_QUEUE);
    if (queue.length == 0)
        queue = packet_header(packet, "x-first-death-queue");
    unsigned index = layout.partitions - 1;
    while (index > 0 && !span_is(queue, layout_partition(layout, index).text))
        index--;
    return g_strdup(layout_partition(layout, index).text);
}

/* One that is not acknowledged is out of the way until the connection ends. */
static bool resend_next(Broker *broker, Layout layout)
{
    g_autoptr(Packet) packet = broker_fetch(broker, layout_dead_letters(layout).text);
    if (!packet)
        return false;
    g_autofree char *home = home_of(packet, layout);
    g_autofree char *token = g_uuid_string_random();
    amqp_table_entry_t added[] = {entry_of_text(HEADER_RESENT, span_of(token))};
    bool is_home = publish_copy(broker, home, packet, TABLE_OF(added)) &&
                   broker_await_confirms(broker) && broker->returned.length == 0;
    packets_clear(&broker->returned);
    broker_forget_fates(broker);
    return is_home && broker_acknowledge(broker, packet, false);
}

char *dead_letters_resend(const BrokerPlan *plan, Layout layout, GError **error)
{
    g_auto(Broker) broker = {.plan = *plan};
    QueueName name = layout_dead_letters(layout);
    Tally tally = {0};
    if (broker_connect(&broker, NULL, NULL) && tally_queue(&broker, name.text, &tally) &&
        tally.depth > 0)
        layout_declare(&broker, layout);
    uint64_t count = 0;
    for (uint64_t i = 0; i < tally.depth && broker_is_up(&broker); i++)
        count += resend_next(&broker, layout);
    if (!broker_is_up(&broker)) {
        fail(error, "%s; dead letters queued again so far: %" PRIu64, broker.failure.reason, count);
        return NULL;
    }
    return g_strdup_printf("Dead letters queued again from %s: %" PRIu64 " of %" PRIu64 ".%s",
                           name.text, count, tally.depth,
                           count < tally.depth ? " The rest are replies whose queue is gone." : "");
}
