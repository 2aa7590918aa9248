/* Publishes, and sees what becomes of it. */
#include "broker/frames.h"

#include "util/clock.h"

#define LONGEST_REFUSAL (10 * SECOND)
#define PAUSE_AFTER_REFUSAL (200 * MILLISECOND)

/* The broker answers such an address itself, and yet returns the message as if nobody had it. */
#define DIRECT_REPLY "amq.rabbitmq.reply-to"

bool broker_offer(Broker *broker, Span queue, amqp_basic_properties_t properties, Span body)
{
    if (!broker_is_up(broker))
        return false;
    properties._flags |= AMQP_BASIC_DELIVERY_MODE_FLAG;
    properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
    g_byte_array_append(broker->fates, &(guint8){FATE_UNKNOWN}, 1);
    return broker_heed_status(broker, amqp_basic_publish(broker->state, CHANNEL_FOR_CONFIRMS,
                                                         amqp_empty_bytes, bytes_of(queue),
                                                         !span_starts_with(queue, DIRECT_REPLY),
                                                         false, &properties, bytes_of(body)));
}

bool broker_publish(Broker *broker, Span queue, amqp_basic_properties_t properties, Span body)
{
    if (!broker_offer(broker, queue, properties, body))
        return false;
    char room[FRAME_SIZE];
    int size =
        amqp_encode_properties(AMQP_BASIC_CLASS, &properties, (amqp_bytes_t){sizeof room, room});
    Packet *copy = packet_new(CHANNEL_FOR_CONFIRMS, broker->fates->len - 1, bytes_of(queue));
    g_queue_push_tail(&broker->copies, copy);
    if (size < 0 || !packet_take_header(copy, (amqp_bytes_t){(size_t)size, room}, body.length))
        return broker_heed_status(broker, AMQP_STATUS_BAD_AMQP_DATA);
    string_append_span(copy->body, body);
    return true;
}

static bool await_fates(Broker *broker)
{
    int64_t deadline = 0;
    for (size_t known = SIZE_MAX;
         broker_is_up(broker) && broker->first_unknown < broker->fates->len;) {
        if (known != broker->first_unknown)
            deadline = g_get_monotonic_time() + broker_patience(broker);
        known = broker->first_unknown;
        broker_listen_or_fail(broker, deadline);
    }
    return broker_is_up(broker);
}

static bool has_fate(const Broker *broker, Fate fate)
{
    return broker->fates->len > 0 && memchr(broker->fates->data, fate, broker->fates->len);
}

static bool bear_refusal(Broker *broker)
{
    int64_t now = g_get_monotonic_time();
    if (!broker->refused_since)
        broker->refused_since = now;
    if (now - broker->refused_since > MIN(LONGEST_REFUSAL, broker_patience(broker)))
        return broker_fail(
            broker, VERDICT_TRY_LATER,
            "the broker turns messages down, as a queue is full or not available; if "
            "this lasts, see that somebody takes from it");
    int64_t until = now + PAUSE_AFTER_REFUSAL;
    while (g_get_monotonic_time() < until && broker_listen(broker, until, -1))
        continue;
    return broker_is_up(broker);
}

static void publish_again(Broker *broker)
{
    g_autoptr(GByteArray) fates =
        g_byte_array_append(g_byte_array_new(), broker->fates->data, broker->fates->len);
    GQueue copies = broker->copies;
    g_queue_init(&broker->copies);
    broker_forget_fates(broker);
    for (const GList *link = copies.head; link; link = link->next) {
        const Packet *copy = link->data;
        if (fates->data[copy->tag] == FATE_REFUSED)
            broker_publish(broker, span_of(copy->routing_key), copy->properties,
                           span_of_string(copy->body));
    }
    packets_clear(&copies);
}

bool broker_await_confirms(Broker *broker)
{
    while (await_fates(broker)) {
        if (has_fate(broker, FATE_CONFIRMED))
            broker->refused_since = 0;
        if (!has_fate(broker, FATE_REFUSED) || !bear_refusal(broker) || broker->copies.length == 0)
            break;
        publish_again(broker);
    }
    return broker_is_up(broker);
}

bool broker_open_for_confirms(Broker *broker)
{
    broker->forgotten = 0;
    return broker_open_channel(broker, CHANNEL_FOR_CONFIRMS) &&
           broker_call(broker, CHANNEL_FOR_CONFIRMS, AMQP_CONFIRM_SELECT_METHOD,
                       &(amqp_confirm_select_t){0});
}

/* A channel that first turns to a queue while its leader is dead goes on asking that node, and
 * refuses for as long as it is down. A new channel looks the leader up again. */
void broker_forget_fates(Broker *broker)
{
    broker->forgotten += broker->fates->len;
    if (has_fate(broker, FATE_REFUSED) && broker_close_channel(broker, CHANNEL_FOR_CONFIRMS))
        broker_open_for_confirms(broker);
    broker->first_unknown = 0;
    g_byte_array_set_size(broker->fates, 0);
    packets_clear(&broker->copies);
}

bool broker_broadcast(Broker *broker, amqp_channel_t channel, const char *exchange, Span body)
{
    return broker_is_up(broker) &&
           broker_heed_status(
               broker, amqp_basic_publish(broker->state, channel, amqp_cstring_bytes(exchange),
                                          amqp_empty_bytes, false, false, NULL, bytes_of(body)));
}
