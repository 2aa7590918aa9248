/* What smm asks of the broker. */
#include "broker/frames.h"

bool broker_listen_or_fail(Broker *broker, int64_t deadline)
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
    while (broker->awaited && broker_listen_or_fail(broker, deadline))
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
    bool is_down = code == AMQP_NOT_FOUND && !strstr(broker->refusal_text, "no queue");
    if (code == 0 || (broker->refusal == code && !is_down))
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
    while (broker->delivered.length == 0 && broker_listen_or_fail(broker, deadline))
        continue;
    return g_queue_pop_head(&broker->delivered);
}

bool broker_acknowledge(Broker *broker, const Packet *packet, bool with_earlier)
{
    return broker_is_up(broker) &&
           broker_heed_status(
               broker, amqp_basic_ack(broker->state, packet->channel, packet->tag, with_earlier));
}
