/* What smm asks of the broker. */
#include "broker/frames.h"

/* The broker answers such an address itself, and yet returns the message as if nobody had it. */
#define DIRECT_REPLY "amq.rabbitmq.reply-to"

static bool listen_until(Broker *broker, int64_t deadline)
{
    return g_get_monotonic_time() < deadline ? broker_listen(broker, deadline, -1)
                                             : broker_heed_status(broker, AMQP_STATUS_TIMEOUT);
}

/* In AMQP, the number of a method's answer is the next after its own. */
static void *ask(Broker *broker, amqp_channel_t channel, amqp_method_number_t method,
                 void *arguments)
{
    if (!broker_is_up(broker) ||
        !broker_heed_status(broker, amqp_send_method(broker->state, channel, method, arguments)))
        return NULL;
    broker->calling = channel;
    broker->awaited = method + 1;
    broker->answer = NULL;
    int64_t deadline = g_get_monotonic_time() + broker_patience(broker);
    while (broker->awaited && listen_until(broker, deadline))
        continue;
    return broker_is_up(broker) ? broker->answer : NULL;
}

void *broker_call(Broker *broker, amqp_channel_t channel, amqp_method_number_t method,
                  void *arguments)
{
    void *answer = ask(broker, channel, method, arguments);
    if (!answer && broker_is_up(broker))
        broker_fail_as_refused(broker);
    return answer;
}

bool broker_open_channel(Broker *broker, amqp_channel_t channel)
{
    return broker_call(broker, channel, AMQP_CHANNEL_OPEN_METHOD, &(amqp_channel_open_t){0});
}

void *broker_try(Broker *broker, amqp_method_number_t method, void *arguments, unsigned code)
{
    void *answer = ask(broker, CHANNEL_FOR_CALLS, method, arguments);
    if (answer || !broker_is_up(broker))
        return answer;
    /* "Not found" is also said of a queue whose node is down. */
    if (broker->refusal == code &&
        (code != AMQP_NOT_FOUND || strstr(broker->refusal_text, "no queue")))
        broker_open_channel(broker, CHANNEL_FOR_CALLS);
    else
        broker_fail_as_refused(broker);
    return NULL;
}

/* A nack would not do: a quorum queue may put what is given back that way at its far end. */
bool broker_close_channel(Broker *broker, amqp_channel_t channel)
{
    bool closed = broker_call(broker, channel, AMQP_CHANNEL_CLOSE_METHOD,
                              &(amqp_channel_close_t){.reply_code = AMQP_REPLY_SUCCESS});
    for (GList *link = broker->delivered.head, *next; link; link = next) {
        next = link->next;
        if (((Packet *)link->data)->channel != channel)
            continue;
        packet_free(link->data);
        g_queue_delete_link(&broker->delivered, link);
    }
    return closed;
}

bool broker_consume(Broker *broker, amqp_channel_t channel, const char *queue, uint16_t prefetch)
{
    amqp_basic_consume_t consume = {.queue = amqp_cstring_bytes(queue), .no_ack = prefetch == 0};
    return broker_open_channel(broker, channel) &&
           broker_call(broker, channel, AMQP_BASIC_QOS_METHOD,
                       &(amqp_basic_qos_t){.prefetch_count = prefetch}) &&
           broker_call(broker, channel, AMQP_BASIC_CONSUME_METHOD, &consume);
}

Packet *broker_fetch(Broker *broker, const char *queue)
{
    broker_call(broker, CHANNEL_FOR_CALLS, AMQP_BASIC_GET_METHOD,
                &(amqp_basic_get_t){.queue = amqp_cstring_bytes(queue)});
    int64_t deadline = g_get_monotonic_time() + broker_patience(broker);
    while (broker->delivered.length == 0 && listen_until(broker, deadline))
        continue;
    return g_queue_pop_head(&broker->delivered);
}

bool broker_acknowledge(Broker *broker, const Packet *packet, bool with_earlier)
{
    return broker_is_up(broker) &&
           broker_heed_status(
               broker, amqp_basic_ack(broker->state, packet->channel, packet->tag, with_earlier));
}

bool broker_publish(Broker *broker, Span queue, amqp_basic_properties_t properties, Span body)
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

bool broker_await_confirms(Broker *broker)
{
    const GByteArray *fates = broker->fates;
    int64_t deadline = 0;
    for (size_t known = SIZE_MAX; broker_is_up(broker) && broker->first_unknown < fates->len;) {
        if (known != broker->first_unknown)
            deadline = g_get_monotonic_time() + broker_patience(broker);
        known = broker->first_unknown;
        listen_until(broker, deadline);
    }
    if (broker_is_up(broker) && fates->len > 0 && memchr(fates->data, FATE_REFUSED, fates->len))
        broker_fail(broker, VERDICT_TRY_LATER,
                    "the broker turned a message down, as a queue is full or not available; if "
                    "this lasts, see that somebody takes from it");
    return broker_is_up(broker);
}

void broker_forget_fates(Broker *broker)
{
    broker->forgotten += broker->fates->len;
    broker->first_unknown = 0;
    g_byte_array_set_size(broker->fates, 0);
}

bool broker_broadcast(Broker *broker, amqp_channel_t channel, const char *exchange, Span body)
{
    return broker_is_up(broker) &&
           broker_heed_status(
               broker, amqp_basic_publish(broker->state, channel, amqp_cstring_bytes(exchange),
                                          amqp_empty_bytes, false, false, NULL, bytes_of(body)));
}
