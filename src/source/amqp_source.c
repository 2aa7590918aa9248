/* One run of a worker is one connection. Deliveries wait in memory, and only about a second's work
 * is lent to the folder, so a partition can soon be handed over. */
#include "source/amqp_source.h"

#include "broker/crew.h"
#include "broker/dead_letters.h"
#include "source/amqp_loans.h"
#include "util/clock.h"

#include <sys/eventfd.h>

#define SURVEY_INTERVAL (5 * SECOND)
#define LOOK_AROUND_INTERVAL (250 * MILLISECOND)

/* With `run --once`: until it looks whether it is done, and until it leaves the rest to others. */
#define QUIET_TIME (300 * MILLISECOND)
#define LONGEST_QUIET_TIME (3 * SECOND)

enum {
    /* A quorum queue keeps the order of what comes back only if the next consumer takes all of it
     * at once, and in some versions only up to this many. So every worker has this number. */
    PREFETCH = 32,
    MOST_BYTES_LENT_AT_ONCE = 4 * 1024 * 1024,
};

typedef struct {
    bool is_consumed;
    GQueue waiting; /* of Packet */
} Share;

typedef struct {
    Door *door;
    Layout layout;
    Broker broker;
    Crew crew;
    Loans loans;
    Share shares[MOST_PARTITIONS];
    unsigned turn;       /* the partition to lend from next */
    bool may_have_debts; /* although the door has given no signal */

    int64_t paced_at;
    uint64_t answered_by_then;
    uint64_t answered_in_a_second;

    int64_t survey_at;
    int64_t busy_at;
    int64_t leave_by; /* 0 while it takes messages */
} Worker;

/* Proxy and the key store's leniency are meant for the folder's destination. */
static BrokerPlan plan_of(const SourceOptions *options)
{
    static char no_proxy[] = "";
    BrokerPlan plan = {.urls = options->url,
                       .user_id = options->access.user_id,
                       .password = options->access.password,
                       .key_prefix = "Source ",
                       .line = *options->line};
    plan.line.proxy = no_proxy;
    plan.line.skip_chain_check = false;
    return plan;
}

static Layout layout_of(const SourceOptions *options)
{
    return (Layout){options->queue,
                    options->partitions ? options->partitions : options->line->broker.partitions};
}

static bool check(const SourceOptions *options, const char **key, GError **error)
{
    BrokerPlan plan = plan_of(options);
    return layout_check(layout_of(options), &plan, key, error);
}

static bool prepare(void *data)
{
    Worker *worker = data;
    return layout_declare(&worker->broker, worker->layout) &&
           declare_queue(&worker->broker, layout_dead_letters(worker->layout).text) &&
           crew_join(&worker->crew, &worker->broker, worker->layout);
}

static void sort_packets(Worker *worker)
{
    for (Packet *packet; (packet = g_queue_pop_head(&worker->broker.delivered));) {
        if (packet->channel >= CHANNEL_OF_FIRST_QUEUE) {
            loans_insure(&worker->loans, packet);
            g_queue_push_tail(&worker->shares[partition_of(packet)].waiting, packet);
            continue;
        }
        crew_hear(&worker->crew, packet);
        packet_free(packet);
    }
}

static void publish_count(const Worker *worker, const char *name, uint64_t count)
{
    readings_set(door_readings(worker->door),
                 (Reading){"queue", worker->layout.name, name, READING_COUNT, (int64_t)count});
}

/* The next worker is already waiting behind this one, and gets its turn when the channel closes. */
static bool share_out(Worker *worker)
{
    Broker *broker = &worker->broker;
    unsigned held = 0;
    for (unsigned i = 0; i < worker->layout.partitions; i++) {
        Share *share = &worker->shares[i];
        amqp_channel_t channel = (amqp_channel_t)(CHANNEL_OF_FIRST_QUEUE + i);
        bool is_wanted = crew_assigns(&worker->crew, i) || worker->loans.by_partition[i] > 0;
        held += is_wanted;
        if (is_wanted == share->is_consumed)
            continue;
        share->is_consumed = is_wanted;
        worker->busy_at = g_get_monotonic_time();
        worker->survey_at = MIN(worker->survey_at, worker->busy_at + LOOK_AROUND_INTERVAL);
        packets_clear(&share->waiting);
        if (is_wanted)
            broker_consume(broker, channel, layout_partition(worker->layout, i).text, PREFETCH);
        else
            broker_close_channel(broker, channel);
    }
    publish_count(worker, "partitions_held", held);
    return broker_is_up(broker);
}

static uint64_t allowance(Worker *worker)
{
    int64_t now = g_get_monotonic_time();
    uint64_t lately = worker->loans.answered - worker->answered_by_then;
    if (now - worker->paced_at >= SECOND) {
        worker->answered_in_a_second = lately * SECOND / (uint64_t)(now - worker->paced_at);
        worker->answered_by_then = worker->loans.answered;
        worker->paced_at = now;
        lately = 0;
    }
    return MAX(worker->answered_in_a_second, lately) +
           2 * ((uint64_t)door_options(worker->door)->concurrency + 1);
}

/* Partitions take turns. Each lot costs a file, so it waits until there is room for a fair one. */
static bool lend(Worker *worker)
{
    uint64_t most = allowance(worker);
    if (worker->loans.count > most / 2)
        return true;
    g_autoptr(GPtrArray) lot = g_ptr_array_new();
    size_t bytes = 0;
    for (unsigned empty = 0; empty < worker->layout.partitions && bytes < MOST_BYTES_LENT_AT_ONCE &&
                             worker->loans.count + lot->len < most;) {
        unsigned i = worker->turn = (worker->turn + 1) % worker->layout.partitions;
        Packet *request =
            crew_assigns(&worker->crew, i) ? g_queue_pop_head(&worker->shares[i].waiting) : NULL;
        empty = request ? 0 : empty + 1;
        if (request) {
            g_ptr_array_add(lot, request);
            bytes += request->body->len;
        }
    }
    worker->may_have_debts = lot->len > 0;
    return lot->len == 0 || loans_make(&worker->loans, lot);
}

static bool survey(Worker *worker, Tally *tally)
{
    Tally dead = {0};
    if (tally_queue(&worker->broker, layout_dead_letters(worker->layout).text, &dead))
        publish_count(worker, "dead_letters", dead.depth);
    publish_count(worker, "workers", crew_size(&worker->crew));
    worker->survey_at = g_get_monotonic_time() + SURVEY_INTERVAL;
    return layout_survey(&worker->broker, worker->layout, door_readings(worker->door), tally);
}

static bool has_run_dry(Worker *worker)
{
    int64_t now = g_get_monotonic_time();
    if (worker->loans.count > 0 || worker->may_have_debts || !crew_is_known(&worker->crew))
        worker->busy_at = now;
    Tally tally;
    return now - worker->busy_at > QUIET_TIME && survey(worker, &tally) &&
           worker->broker.delivered.length == 0 &&
           (tally.depth == 0 || now - worker->busy_at > LONGEST_QUIET_TIME);
}

/* A folder that cannot finish, as with a failing disk, must not keep its partitions for ever. */
static void begin_to_leave(Worker *worker)
{
    if (!worker->leave_by)
        worker->leave_by = g_get_monotonic_time() + worker->broker.plan.line.timeout + SECOND;
    crew_leave(&worker->crew, &worker->broker);
}

static bool take_more(Worker *worker)
{
    if (!lend(worker))
        return false;
    if (door_is_for_one_run(worker->door))
        return !has_run_dry(worker);
    return g_get_monotonic_time() < worker->survey_at || survey(worker, &(Tally){0});
}

/* False when the run is over. */
static bool take_a_turn(Worker *worker)
{
    Door *door = worker->door;
    Broker *broker = &worker->broker;
    eventfd_t count;
    bool signalled = eventfd_read(door_signal(door), &count) == 0 || door_signal(door) < 0;
    if (!door_is_open(door))
        begin_to_leave(worker);
    bool is_last =
        *door_is_closing(door) ||
        (worker->leave_by && (door_is_drained(door) || g_get_monotonic_time() > worker->leave_by));
    if (((signalled || is_last || worker->may_have_debts) && !loans_repay(&worker->loans)) ||
        is_last)
        return false;
    worker->may_have_debts = false;
    if (worker->loans.some_were_withdrawn)
        begin_to_leave(worker);

    sort_packets(worker);
    if (!crew_tend(&worker->crew, broker) || !share_out(worker) ||
        (!worker->leave_by && !take_more(worker)))
        return false;
    bool has_work = worker->may_have_debts || broker->delivered.length > 0;
    return broker_listen(broker, has_work ? 0 : g_get_monotonic_time() + LOOK_AROUND_INTERVAL,
                         door_signal(door));
}

static void work(Worker *worker)
{
    log_line(door_log(worker->door), "taking requests from %s at %s", worker->layout.name,
             worker->broker.node);
    worker->may_have_debts = true;
    for (bool has_told = false; take_a_turn(worker);) {
        if (!has_told && crew_is_known(&worker->crew) && !worker->broker.blocked_since) {
            door_note_success(worker->door);
            has_told = true;
        }
    }
    crew_leave(&worker->crew, &worker->broker);
    publish_count(worker, "partitions_held", 0);
}

static void poll_queue(Door *door, Outcome *failure)
{
    const SourceOptions *options = door_options(door);
    g_autofree Worker *worker = g_new0(Worker, 1);
    Broker *broker = &worker->broker;
    worker->door = door;
    worker->layout = layout_of(options);
    worker->loans = loans_new(door, broker, worker->layout);
    broker->plan = plan_of(options);
    broker->plan.cancelled = door_is_closing(door);
    broker->plan.log = door_log(door);
    if (broker_connect(broker, prepare, worker))
        work(worker);

    /* After a run that did not fail, the next begins at once. */
    if (broker->was_lost && !door_is_for_one_run(door))
        broker_log_failure(broker, "connecting again", &broker->failure);
    else if (!broker_is_up(broker))
        outcome_set(failure, broker->failure.verdict, "%s", broker->failure.reason);
    broker_close(broker);
    crew_clear(&worker->crew);
    loans_clear(&worker->loans);
    for (unsigned i = 0; i < worker->layout.partitions; i++)
        packets_clear(&worker->shares[i].waiting);
}

static Contact contact(const SourceOptions *options)
{
    BrokerPlan plan = plan_of(options);
    return layout_contact(&plan, layout_of(options));
}

static char *resend(const SourceOptions *options, GError **error)
{
    BrokerPlan plan = plan_of(options);
    return dead_letters_resend(&plan, layout_of(options), error);
}

const Source amqp_source = {
    .name = "AMQP",
    .gives_lasting_ids = true,
    .default_time = "every 100ms",
    .lends = true,
    .keys = AMQP_SOURCE_KEYS,
    .check = check,
    .poll = poll_queue,
    .contact = contact,
    .resend = resend,
};
