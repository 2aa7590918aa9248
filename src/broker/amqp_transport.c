#include "transport/amqp_transport.h"

#include "broker/amqp_replies.h"
#include "broker/dead_letters.h"
#include "transport/parcel.h"
#include "util/clock.h"

#define SURVEY_INTERVAL (2 * SECOND)
#define BEFORE_SIZE "message size "

enum {
    USUAL_BATCH = 2000, /* the broker idles while the last of each batch is confirmed */
    USUAL_BATCH_BYTES = 2 * 1024 * 1024,
    MOST_PASSED_OVER = 1000,
    MOST_LOSSES = 3, /* of the connection, in one call, before the retry schedule takes over */
};

/* It either publishes or collects: a broker with an alarm stops reading from those who publish. */
typedef struct {
    Session base;
    SessionOptions options;
    Broker broker;
    Layout layout;
    QueueName reply_queue;
    int64_t survey_at;

    /* For the call in progress. */
    const Parcel *next;
    const Homecoming *home;
} Origin;

static BrokerPlan plan_of(const Destination *to)
{
    return (BrokerPlan){to->url, to->user_id, to->password, "", *to, NULL, NULL};
}

static Layout layout_of(const Destination *to)
{
    return (Layout){to->broker.queue, to->broker.partitions};
}

static bool check(const Destination *destination, const char **key, GError **error)
{
    BrokerPlan plan = plan_of(destination);
    return layout_check(layout_of(destination), &plan, key, error);
}

static Session *open_session(const SessionOptions *options)
{
    Origin *origin = g_new0(Origin, 1);
    origin->base.transport = &amqp_transport;
    origin->options = *options;
    origin->layout = layout_of(options->destination);
    origin->broker.plan = plan_of(options->destination);
    origin->broker.plan.cancelled = options->cancelled;
    origin->broker.plan.log = options->log;
    return &origin->base;
}

static void close_session(Session *session)
{
    broker_close(&((Origin *)session)->broker);
    g_free(session);
}

static bool survey_if_due(Origin *origin)
{
    if (g_get_monotonic_time() < origin->survey_at)
        return true;
    bool done =
        layout_survey(&origin->broker, origin->layout, origin->options.readings, &(Tally){0});
    origin->survey_at = g_get_monotonic_time() + SURVEY_INTERVAL;
    return done;
}

/* Whether the connection is fit for use, or a new one is. */
static bool be_connected(Origin *origin, bool (*prepare)(void *origin))
{
    Broker *broker = &origin->broker;
    broker_rest(broker, false);
    return broker_listen(broker, 0, -1) || broker_connect(broker, prepare, origin);
}

static bool may_try_again(const Origin *origin, unsigned *losses)
{
    const Broker *broker = &origin->broker;
    if (!broker->was_lost || ++*losses > MOST_LOSSES)
        return false;
    broker_log_failure(broker, "connecting again", &broker->failure);
    return true;
}

/* Publishing */

static bool prepare_to_publish(void *data)
{
    Origin *origin = data;
    const Destination *to = origin->options.destination;
    return layout_declare(&origin->broker, origin->layout) &&
           (to->broker.wants_no_reply ||
            replies_expect(&origin->broker, to, origin->next, &origin->reply_queue));
}

static bool publish(Origin *origin, const Parcel *parcel)
{
    const Destination *to = origin->options.destination;
    CorrelationId id = correlation_id_of(parcel, to);
    g_autofree char *type = parcel_content_type(parcel);
    g_autoptr(GString) marked = parcel_needs_mark(parcel) ? parcel_as_file(parcel) : NULL;
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_CORRELATION_ID_FLAG | AMQP_BASIC_CONTENT_TYPE_FLAG |
                  (to->broker.wants_no_reply ? 0 : AMQP_BASIC_REPLY_TO_FLAG),
        .correlation_id = amqp_cstring_bytes(id.text),
        .content_type = amqp_cstring_bytes(type),
        .reply_to = amqp_cstring_bytes(origin->reply_queue.text),
    };
    QueueName queue = layout_partition(
        origin->layout, layout_choose(origin->layout, parcel->message->ordering_key));
    return broker_offer(&origin->broker, span_of(queue.text), properties,
                        span_of_string(marked ? marked : parcel->message->text));
}

/* The broker may refuse one message and take the next, so a round has at most one of each ordering
 * key. Whoever reads a plain queue gets file order too. */
static void choose_round(const Origin *origin, const GPtrArray *left, GPtrArray *round)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < left->len; i++) {
        const Parcel *parcel = left->pdata[i];
        if (g_hash_table_add(keys, parcel->message->ordering_key))
            g_ptr_array_add(round, left->pdata[i]);
        else if (origin->layout.partitions == 1 || i - round->len > MOST_PASSED_OVER)
            break;
    }
}

static void note_confirmed(Origin *origin, const GPtrArray *round)
{
    Broker *broker = &origin->broker;
    const Destination *to = origin->options.destination;
    g_autoptr(GHashTable) returned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const GList *link = broker->returned.head; link; link = link->next)
        g_hash_table_add(
            returned, span_dup(span_of_bytes(((Packet *)link->data)->properties.correlation_id)));
    for (unsigned i = 0; i < broker->fates->len; i++) {
        Parcel *parcel = round->pdata[i];
        if (broker->fates->data[i] != FATE_CONFIRMED ||
            (broker->returned.length > 0 &&
             g_hash_table_contains(returned, correlation_id_of(parcel, to).text)))
            continue;
        parcel->outcome.verdict = to->broker.wants_no_reply ? VERDICT_ACCEPTED : VERDICT_PENDING;
        parcel->outcome.transmitted = true;
    }
    if (broker->returned.head && broker_is_up(broker)) {
        broker_fail(broker, VERDICT_TRY_LATER, "somebody has deleted the queue %s",
                    ((Packet *)broker->returned.head->data)->routing_key);
        broker->was_lost = true;
    }
}

/* The broker tells which message is too large for it only by its size. */
static bool reject_too_large(const Broker *broker, const GPtrArray *round)
{
    const char *words = broker->refusal == AMQP_PRECONDITION_FAILED
                            ? strstr(broker->refusal_text, BEFORE_SIZE)
                            : NULL;
    for (unsigned i = 0; words && i < round->len; i++) {
        Parcel *parcel = round->pdata[i];
        g_autoptr(GString) body = parcel_as_file(parcel);
        if (body->len == g_ascii_strtoull(words + strlen(BEFORE_SIZE), NULL, 10)) {
            outcome_set(&parcel->outcome, VERDICT_REJECTED,
                        "it is too large for the broker" BEFORE_DETAIL "%s", words);
            return true;
        }
    }
    return false;
}

/* False if something is wrong with the broker. */
static bool publish_round(Origin *origin, const GPtrArray *left)
{
    Broker *broker = &origin->broker;
    origin->next = left->pdata[0];
    if (!be_connected(origin, prepare_to_publish) || !survey_if_due(origin))
        return false;
    g_autoptr(GPtrArray) round = g_ptr_array_new();
    choose_round(origin, left, round);
    broker_forget_fates(broker);
    for (unsigned i = 0; i < round->len && publish(origin, round->pdata[i]); i++)
        continue;
    origin->options.meanwhile(origin->options.data);
    broker_await_confirms(broker);
    note_confirmed(origin, round);
    return broker_is_up(broker) || reject_too_large(broker, round);
}

static void drop_those_done(GPtrArray *left)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < left->len; i++)
        if (((Parcel *)left->pdata[i])->outcome.verdict == VERDICT_NONE)
            left->pdata[kept++] = left->pdata[i];
    g_ptr_array_set_size(left, (int)kept);
}

static void deliver(Session *session, Parcel *const *parcels, size_t count)
{
    Origin *origin = (Origin *)session;
    Broker *broker = &origin->broker;
    g_autoptr(GPtrArray) left = g_ptr_array_sized_new(count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(left, parcels[i]);
    unsigned losses = 0;
    for (bool going = true; going && left->len > 0; drop_those_done(left))
        going = publish_round(origin, left) || may_try_again(origin, &losses);
    if (left->len > 0)
        outcome_set(&((Parcel *)left->pdata[0])->outcome, broker->failure.verdict, "%s",
                    broker->failure.reason);
    broker_rest(broker, true);
}

/* Collecting */

static bool prepare_to_collect(void *data)
{
    Origin *origin = data;
    return replies_listen(&origin->broker, origin->options.destination, origin->home);
}

/* It waits only a moment: its caller sees to cancelling, and to what is no longer pending. */
static bool collect_some(Origin *origin)
{
    Broker *broker = &origin->broker;
    return be_connected(origin, prepare_to_collect) && survey_if_due(origin) &&
           broker_listen(broker, broker->delivered.length > 0 ? 0 : NEVER, -1) &&
           (broker->delivered.length == 0 ||
            replies_take(broker, origin->layout, origin->options.destination, origin->home));
}

static void collect(Session *session, const Homecoming *home, Outcome *failure)
{
    Origin *origin = (Origin *)session;
    Broker *broker = &origin->broker;
    origin->home = home;
    unsigned losses = 0;
    while (!collect_some(origin) && may_try_again(origin, &losses))
        continue;
    if (!broker_is_up(broker))
        outcome_set(failure, broker->failure.verdict, "%s", broker->failure.reason);
    broker_rest(broker, true);
}

static Contact contact(Session *session)
{
    const Origin *origin = (Origin *)session;
    return layout_contact(&origin->broker.plan, origin->layout);
}

static char *resend(const Destination *destination, GError **error)
{
    BrokerPlan plan = plan_of(destination);
    return dead_letters_resend(&plan, layout_of(destination), error);
}

const Transport amqp_transport = {
    .name = "AMQP",
    .batch_size = USUAL_BATCH,
    .batch_bytes = USUAL_BATCH_BYTES,
    .keys = AMQP_TRANSPORT_KEYS,
    .check = check,
    .open = open_session,
    .deliver = deliver,
    .close = close_session,
    .collect = collect,
    .contact = contact,
    .resend = resend,
};
