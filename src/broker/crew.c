#include "broker/crew.h"

#include "util/clock.h"
#include "util/take.h"

#define CALL_INTERVAL SECOND
#define LONGEST_SILENCE (4 * SECOND)
#define TIME_TO_ANSWER (200 * MILLISECOND)

/* A call is one of these, and the worker's id. */
#define HERE "+"
#define GONE "-"

static QueueName exchange_of(const Crew *crew)
{
    return layout_name(crew->layout, ".workers");
}

static bool call_out(const Crew *crew, Broker *broker, const char *news)
{
    g_autofree char *call = g_strconcat(news, crew->id, NULL);
    return broker_broadcast(broker, CHANNEL_OF_CREW, exchange_of(crew).text, span_of(call));
}

bool crew_join(Crew *crew, Broker *broker, Layout layout)
{
    crew_clear(crew);
    *crew = (Crew){.layout = layout,
                   .id = g_uuid_string_random(),
                   .others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    QueueName exchange = exchange_of(crew);
    g_autofree char *own = g_strconcat(exchange.text, ".", crew->id, NULL);
    amqp_exchange_declare_t fanout = {.exchange = amqp_cstring_bytes(exchange.text),
                                      .type = amqp_cstring_bytes("fanout"),
                                      .durable = true};
    amqp_queue_declare_t queue = {.queue = amqp_cstring_bytes(own), .exclusive = true};
    amqp_queue_bind_t binding = {.queue = queue.queue, .exchange = fanout.exchange};
    bool joined = broker_call(broker, CHANNEL_FOR_CALLS, AMQP_EXCHANGE_DECLARE_METHOD, &fanout) &&
                  broker_call(broker, CHANNEL_FOR_CALLS, AMQP_QUEUE_DECLARE_METHOD, &queue) &&
                  broker_call(broker, CHANNEL_FOR_CALLS, AMQP_QUEUE_BIND_METHOD, &binding) &&
                  broker_consume(broker, CHANNEL_OF_CREW, own, 0);
    crew->joined_at = g_get_monotonic_time();
    return joined;
}

void crew_hear(Crew *crew, const Packet *call)
{
    Span rest = span_of_string(call->body);
    bool is_here = take_char(&rest, *HERE);
    if ((!is_here && !take_char(&rest, *GONE)) || span_is(rest, crew->id))
        return;
    g_autofree char *id = span_dup(rest);
    int64_t now = g_get_monotonic_time();
    if (!is_here)
        g_hash_table_remove(crew->others, id);
    else if (g_hash_table_insert(crew->others, g_steal_pointer(&id), g_memdup2(&now, sizeof now)))
        crew->call_at = now;
}

bool crew_tend(Crew *crew, Broker *broker)
{
    int64_t now = g_get_monotonic_time();
    GHashTableIter others;
    g_hash_table_iter_init(&others, crew->others);
    crew->rank = 0;
    for (void *id, *heard_at; g_hash_table_iter_next(&others, &id, &heard_at);) {
        if (now - *(int64_t *)heard_at > LONGEST_SILENCE)
            g_hash_table_iter_remove(&others);
        else
            crew->rank += strcmp(id, crew->id) < 0;
    }
    if (crew->has_left || now < crew->call_at)
        return true;
    crew->call_at = now + CALL_INTERVAL;
    return call_out(crew, broker, HERE);
}

void crew_leave(Crew *crew, Broker *broker)
{
    if (!crew->has_left)
        call_out(crew, broker, GONE);
    crew->has_left = true;
}

void crew_clear(Crew *crew)
{
    g_clear_pointer(&crew->others, g_hash_table_unref);
    g_clear_pointer(&crew->id, g_free);
}

bool crew_is_known(const Crew *crew)
{
    return g_get_monotonic_time() - crew->joined_at >= TIME_TO_ANSWER;
}

unsigned crew_size(const Crew *crew)
{
    return g_hash_table_size(crew->others) + 1;
}

bool crew_assigns(const Crew *crew, unsigned partition)
{
    return !crew->has_left && crew_is_known(crew) &&
           partition * crew_size(crew) / crew->layout.partitions == crew->rank;
}
