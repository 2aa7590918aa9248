/* Publishes, and sees what becomes of it. */
#include "broker/frames.h"

#include "util/clock.h"

#define LONGEST_REFUSAL (10 * SECOND)
#define PAUSE_AFTER_REFUSAL (200 * MILLISECOND)

/* The broker answers such an address itself, and yet returns the message as if nobody had it. */
#define DIRECT_REPLY "amq.rabbitmq.reply-to"

enum {
    OUTBOX_SIZE = 64 * 1024,
    FRAME_OVERHEAD = 8,
    MOST_ENCODED = AMQP_FRAME_MIN_SIZE / 2,
};

static void put_big_endian(GString *out, uint64_t number, unsigned width)
{
    while (width-- > 0)
        g_string_append_c(out, (char)(number >> (CHAR_BIT * width)));
}

static void begin_frame(GString *out, unsigned type, size_t size)
{
    put_big_endian(out, type, 1);
    put_big_endian(out, CHANNEL_FOR_CONFIRMS, 2);
    put_big_endian(out, size, 4);
}

static void end_frame(GString *out, Span rest)
{
    string_append_span(out, rest);
    put_big_endian(out, AMQP_FRAME_END, 1);
}

/* amqp_basic_publish() makes three writes, each of which wakes the tunnel and the broker. For a
 * small message, those cost more than all else. False if it is not small. */
static bool put_in_outbox(Broker *broker, amqp_basic_publish_t *publish,
                          amqp_basic_properties_t *properties, Span body)
{
    char method[MOST_ENCODED], header[MOST_ENCODED];
    int method_size = amqp_encode_method(AMQP_BASIC_PUBLISH_METHOD, publish,
                                         (amqp_bytes_t){sizeof method, method});
    int header_size =
        amqp_encode_properties(AMQP_BASIC_CLASS, properties, (amqp_bytes_t){sizeof header, header});
    if (method_size < 0 || header_size < 0 || body.length == 0 ||
        body.length + FRAME_OVERHEAD > (size_t)MIN(amqp_get_frame_max(broker->state), OUTBOX_SIZE))
        return false;
    GString *out = broker->outbox;
    begin_frame(out, AMQP_FRAME_METHOD, 4 + (size_t)method_size);
    put_big_endian(out, AMQP_BASIC_PUBLISH_METHOD, 4);
    end_frame(out, (Span){method, (size_t)method_size});
    begin_frame(out, AMQP_FRAME_HEADER, 2 + 2 + 8 + (size_t)header_size);
    put_big_endian(out, AMQP_BASIC_CLASS, 2);
    put_big_endian(out, 0, 2);
    put_big_endian(out, body.length, 8);
    end_frame(out, (Span){header, (size_t)header_size});
    begin_frame(out, AMQP_FRAME_BODY, body.length);
    end_frame(out, body);
    return true;
}

static bool empty_outbox(Broker *broker)
{
    if (broker_is_up(broker) && broker->outbox->len > 0) {
        broker_send_frames(broker, span_of_string(broker->outbox));
        g_string_truncate(broker->outbox, 0);
    }
    return broker_is_up(broker);
}

bool broker_offer(Broker *broker, Span queue, amqp_basic_properties_t properties, Span body)
{
    if (!broker_is_up(broker))
        return false;
    properties._flags |= AMQP_BASIC_DELIVERY_MODE_FLAG;
    properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
    g_byte_array_append(broker->fates, &(guint8){FATE_UNKNOWN}, 1);
    amqp_basic_publish_t publish = {.exchange = amqp_empty_bytes,
                                    .routing_key = bytes_of(queue),
                                    .mandatory = !span_starts_with(queue, DIRECT_REPLY)};
    if (put_in_outbox(broker, &publish, &properties, body))
        return broker->outbox->len < OUTBOX_SIZE || empty_outbox(broker);
    return empty_outbox(broker) &&
           broker_heed_status(broker, amqp_basic_publish(broker->state, CHANNEL_FOR_CONFIRMS,
                                                         publish.exchange, publish.routing_key,
                                                         publish.mandatory, false, &properties,
                                                         bytes_of(body)));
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
    empty_outbox(broker);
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
