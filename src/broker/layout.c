#include "broker/layout.h"

#include "util/digest.h"

#include <inttypes.h>

#define BEFORE_CURRENT_VALUE "but current is '"

enum {
    LONGEST_NAME = 200,
    USUAL_DELIVERY_LIMIT = 20,
    ARGUMENTS_OF_ANY_QUEUE = 3,
};

bool layout_check(Layout layout, const BrokerPlan *plan, const char **key, GError **error)
{
    if (!broker_check(plan, key, error))
        return false;
    *key = *plan->key_prefix ? "Source Queue" : "Queue";
    if (!*layout.name)
        return fail(error, "AMQP needs the name of a queue; add a line such as \"%s: registry\"",
                    *key);
    return (strlen(layout.name) <= LONGEST_NAME && !g_str_has_prefix(layout.name, "amq.")) ||
           fail(error, "%s must have at most %d bytes, and not start with \"amq.\"", *key,
                LONGEST_NAME);
}

QueueName layout_name(Layout layout, const char *ending)
{
    QueueName name;
    g_snprintf(name.text, sizeof name.text, "%s%s", layout.name, ending);
    return name;
}

QueueName layout_partition(Layout layout, unsigned index)
{
    char ending[16] = "";
    if (layout.partitions > 1)
        g_snprintf(ending, sizeof ending, ".%u", index);
    return layout_name(layout, ending);
}

QueueName layout_dead_letters(Layout layout)
{
    return layout_name(layout, ".dead");
}

static QueueName marker_of(Layout layout)
{
    return layout_name(layout, ".partitions");
}

unsigned layout_choose(Layout layout, const char *ordering_key)
{
    Digest digest = digest_of(span_of(NULL), span_of(ordering_key));
    guint32 start;
    memcpy(&start, digest.bytes, sizeof start);
    return GUINT32_FROM_BE(start) % layout.partitions;
}

bool tally_queue(Broker *broker, const char *name, Tally *tally)
{
    amqp_queue_declare_t look = {.queue = amqp_cstring_bytes(name), .passive = true};
    const amqp_queue_declare_ok_t *found =
        broker_try(broker, AMQP_QUEUE_DECLARE_METHOD, &look, AMQP_NOT_FOUND);
    if (found) {
        tally->depth += found->message_count;
        tally->consumers += found->consumer_count;
    }
    return found;
}

static amqp_queue_declare_t durable(const char *name, amqp_table_t arguments)
{
    return (amqp_queue_declare_t){
        .queue = amqp_cstring_bytes(name), .durable = true, .arguments = arguments};
}

/* From RabbitMQ 4.0 on, a message that is given back 20 times is dropped by default; and the -1
 * that turns this off there is no such thing to earlier versions. The dead-lettering is for limits
 * that a policy sets. */
static bool try_to_declare(Broker *broker, const char *name, const char *dead_letters)
{
    amqp_table_entry_t entries[] = {
        entry_of_text("x-queue-type", span_of("quorum")),
        entry_of_text("x-overflow", span_of("reject-publish")),
        entry_of_number("x-delivery-limit", INT32_MAX),
        entry_of_yes("x-single-active-consumer"),
        entry_of_text("x-dead-letter-exchange", span_of("")),
        entry_of_text("x-dead-letter-routing-key", span_of(dead_letters)),
        entry_of_text("x-dead-letter-strategy", span_of("at-least-once")),
    };
    amqp_queue_declare_t queue = durable(name, TABLE_OF(entries));
    if (!dead_letters)
        queue.arguments.num_entries = ARGUMENTS_OF_ANY_QUEUE;
    return broker_try(broker, AMQP_QUEUE_DECLARE_METHOD, &queue, 0);
}

static bool declare(Broker *broker, const char *name, const char *dead_letters)
{
    return try_to_declare(broker, name, dead_letters) ||
           (broker_is_up(broker) && broker_fail_as_refused(broker));
}

bool layout_may_drop(Broker *broker, Layout layout, const Packet *request)
{
    return layout.partitions == 1 && packet_times_given_back(request) == USUAL_DELIVERY_LIMIT &&
           !span_starts_with(broker_version(broker), "3.") &&
           !try_to_declare(broker, layout.name, layout_dead_letters(layout).text);
}

bool declare_queue(Broker *broker, const char *name)
{
    return declare(broker, name, NULL);
}

/* The number of partitions is kept as an argument of an empty queue. To declare that either sets
 * it, or is refused in words that give it. Returns the number, or 0 on failure. */
static unsigned propose_number(Broker *broker, Layout layout)
{
    QueueName name = marker_of(layout);
    amqp_table_entry_t entries[] = {entry_of_text("x-queue-type", span_of("quorum")),
                                    entry_of_number("x-max-length", (int32_t)layout.partitions)};
    amqp_queue_declare_t marker = durable(name.text, TABLE_OF(entries));
    if (broker_try(broker, AMQP_QUEUE_DECLARE_METHOD, &marker, AMQP_PRECONDITION_FAILED))
        return layout.partitions;
    if (!broker_is_up(broker))
        return 0;
    const char *words = strstr(broker->refusal_text, BEFORE_CURRENT_VALUE);
    uint64_t number = words ? g_ascii_strtoull(words + strlen(BEFORE_CURRENT_VALUE), NULL, 10) : 0;
    return number > 1 && number <= MOST_PARTITIONS ? (unsigned)number
                                                   : broker_fail_as_refused(broker);
}

static unsigned number_in_force(Broker *broker, Layout layout)
{
    return tally_queue(broker, marker_of(layout).text, &(Tally){0}) ? propose_number(broker, layout)
                                                                    : broker_is_up(broker);
}

static bool tally_partitions(Broker *broker, Layout layout, Tally *tally)
{
    *tally = (Tally){0};
    for (unsigned i = 0; i < layout.partitions && broker_is_up(broker); i++)
        tally_queue(broker, layout_partition(layout, i).text, tally);
    return broker_is_up(broker);
}

/* What a consumer holds is not counted, so one that is there may hold something. */
static bool may_change(Broker *broker, Layout layout, unsigned in_force)
{
    Tally tally;
    if (in_force == layout.partitions)
        return true;
    if (!tally_partitions(broker, (Layout){layout.name, in_force}, &tally))
        return false;
    return tally.depth + tally.consumers == 0 ||
           broker_fail(
               broker, VERDICT_SETUP_PROBLEM,
               "Partitions is %u here, but %u for the queue %s on the broker, where %s; set "
               "Partitions: %u, or let the queue run empty and stop its workers first",
               layout.partitions, in_force, layout.name,
               tally.depth ? "messages wait" : "workers are running", in_force);
}

/* Partitions that fall out of use are left, as a quorum queue cannot be deleted only if empty. */
static bool agree_on_number(Broker *broker, Layout layout)
{
    unsigned in_force = number_in_force(broker, layout);
    if (in_force == layout.partitions)
        return true;
    if (!in_force || !may_change(broker, layout, in_force))
        return false;
    QueueName marker = marker_of(layout);
    if (in_force > 1) {
        log_line(broker->plan.log, "changing the partitions of %s from %u to %u", layout.name,
                 in_force, layout.partitions);
        broker_call(broker, CHANNEL_FOR_CALLS, AMQP_QUEUE_DELETE_METHOD,
                    &(amqp_queue_delete_t){.queue = amqp_cstring_bytes(marker.text)});
    }
    if (layout.partitions > 1 && propose_number(broker, layout) != layout.partitions)
        broker_fail_as_refused(broker);
    return broker_is_up(broker);
}

bool layout_declare(Broker *broker, Layout layout)
{
    if (!agree_on_number(broker, layout))
        return false;
    if (layout.partitions == 1 && tally_queue(broker, layout.name, &(Tally){0}))
        return true;
    QueueName dead_letters = layout_dead_letters(layout);
    bool declared = declare_queue(broker, dead_letters.text);
    for (unsigned i = 0; declared && i < layout.partitions; i++)
        declared = declare(broker, layout_partition(layout, i).text, dead_letters.text);
    return declared;
}

bool layout_survey(Broker *broker, Layout layout, Readings *readings, Tally *tally)
{
    /* Each look for a queue that is missing puts an error in the broker's log. */
    if (layout.partitions > 1 && number_in_force(broker, layout) != layout.partitions) {
        broker->was_lost |= broker_is_up(broker);
        return broker_fail(broker, VERDICT_TRY_LATER, "somebody has changed the partitions of %s",
                           layout.name);
    }
    if (!tally_partitions(broker, layout, tally))
        return false;
    const char *name = layout.name;
    readings_set(readings, (Reading){"queue", name, "depth", READING_COUNT, (int64_t)tally->depth});
    readings_set(readings,
                 (Reading){"queue", name, "consumers", READING_COUNT, (int64_t)tally->consumers});
    readings_set(readings, (Reading){"queue", name, "last_look", READING_TIME, g_get_real_time()});
    log_hurry(broker->plan.log);
    return true;
}

Contact layout_contact(const BrokerPlan *plan, Layout layout)
{
    g_auto(Broker) broker = {.plan = *plan};
    Tally tally;
    unsigned in_force = broker_connect(&broker, NULL, NULL) ? number_in_force(&broker, layout) : 0;
    if (!in_force || !may_change(&broker, layout, in_force) ||
        !tally_partitions(&broker, (Layout){layout.name, in_force}, &tally))
        return (Contact){false, broker.failed_step, g_strdup(broker.failure.reason)};
    return (Contact){true, STEP_REPLY,
                     g_strdup_printf("logged in at %s, where the queue has a depth of %" PRIu64
                                     " and its count of consumers is %" PRIu64,
                                     broker.node, tally.depth, tally.consumers)};
}
