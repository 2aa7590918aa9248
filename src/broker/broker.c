/* Finds a node that works, logs in, and says goodbye. */
#include "broker/frames.h"

#include "broker/nodes.h"
#include "transport/line.h"
#include "util/clock.h"
#include "util/stacks.h"

/* With other nodes to try, one that is slow to answer is not waited for. */
#define HASTY_CONNECT_TIME (5 * SECOND)
#define TIME_FOR_GOODBYE (500 * MILLISECOND)

enum {
    HEARTBEAT_SECONDS = 5, /* two that are missed end the connection */
};

/* rabbitmq-c before 0.14 follows them as deep as a frame allows. */
#define STACK_FOR_NESTED_HEADERS ((size_t)4 * 1024 * 1024)

static const char heartbeat[] = {AMQP_FRAME_HEARTBEAT, 0, 0, 0, 0, 0, 0, (char)AMQP_FRAME_END};

bool broker_check(const BrokerPlan *plan, const char **key, GError **error)
{
    /* This comes before any thread that reads from the broker is started. */
    stacks_set_size(STACK_FOR_NESTED_HEADERS);
    *key = *plan->key_prefix ? "Source URL" : "URL";
    g_autoptr(GError) why = NULL;
    g_autoptr(GPtrArray) nodes = nodes_parse(plan->urls, &why);
    return nodes ? line_check(&plan->line, key, error) : fail(error, "%s %s", *key, why->message);
}

/* Without a user, the client certificate is the login; without that, the broker's usual guest. */
static amqp_rpc_reply_t send_login(const Broker *broker, const Node *node)
{
    const BrokerPlan *plan = &broker->plan;
    const char *user = node->user ? node->user : plan->user_id;
    const char *password = node->password ? node->password : plan->password;
    bool by_certificate = !*user && node->is_secure && plan->line.identity;
    if (!*user) /* with a certificate, the broker ignores this, but rabbitmq-c needs something */
        user = password = "guest";
    amqp_table_entry_t abilities[] = {entry_of_yes("connection.blocked"),
                                      entry_of_yes("consumer_cancel_notify")};
    amqp_table_entry_t properties[] = {
        entry_of_text("product", span_of("smm")),
        {amqp_cstring_bytes("capabilities"),
         {AMQP_FIELD_KIND_TABLE, {.table = TABLE_OF(abilities)}}},
    };
    return amqp_login_with_properties(
        broker->state, node->virtual_host, CHANNEL_COUNT, FRAME_SIZE, HEARTBEAT_SECONDS,
        &TABLE_OF(properties), by_certificate ? AMQP_SASL_METHOD_EXTERNAL : AMQP_SASL_METHOD_PLAIN,
        user, password);
}

static bool log_in(Broker *broker, const Node *node, int64_t time)
{
    amqp_set_handshake_timeout(broker->state, &(struct timeval){time / SECOND, time % SECOND});
    amqp_rpc_reply_t reply = send_login(broker, node);
    if (reply.reply_type == AMQP_RESPONSE_NORMAL)
        return true;
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION) {
        broker_hear_method(broker, 0, reply.reply);
    } else if (reply.library_error == AMQP_STATUS_BROKER_UNSUPPORTED_SASL_METHOD) {
        broker->failed_step = STEP_CREDENTIALS;
        broker_fail(broker, VERDICT_SETUP_PROBLEM,
                    "the broker does not offer this way to log in; put a user and password in "
                    "%sURL, or leave them out to log in by Client Certificate",
                    broker->plan.key_prefix);
    }
    return broker_heed_status(broker, reply.library_error ? reply.library_error
                                                          : AMQP_STATUS_UNEXPECTED_STATE);
}

/* Returns as tunnel_close(). */
static bool hang_up(Broker *broker, Outcome *refusal)
{
    if (broker->state)
        amqp_destroy_connection(g_steal_pointer(&broker->state));
    return !broker->tunnel || tunnel_close(g_steal_pointer(&broker->tunnel), refusal);
}

static bool reach(Broker *broker, const Node *node, int64_t time)
{
    TunnelPlan way = {.line = &broker->plan.line,
                      .address = node->address,
                      .connect_time = time,
                      .patience = broker_patience(broker),
                      .cancelled = broker->plan.cancelled,
                      .keep_alive = {heartbeat, sizeof heartbeat}};
    int socket;
    Outcome *failure = &broker->failure;
    broker->node = g_strdup(node->name);
    broker->fates = g_byte_array_new();
    broker->outbox = g_string_new(NULL);
    broker->tunnel = tunnel_open(&way, &socket, failure, &broker->failed_step);
    if (!broker->tunnel) {
        node_shun(node->name);
        outcome_set(failure, failure->verdict, "the broker at %s: %s", node->name, failure->reason);
        return false;
    }
    broker->state = amqp_new_connection();
    amqp_socket_t *end = broker->state ? amqp_tcp_socket_new(broker->state) : NULL;
    if (!end)
        g_error("out of memory");
    amqp_tcp_socket_set_sockfd(end, socket);
    broker->failed_step = STEP_REPLY;
    if (log_in(broker, node, time))
        return broker_open_channel(broker, CHANNEL_FOR_CALLS) && broker_open_for_confirms(broker);
    if (!hang_up(broker, broker->was_lost ? failure : NULL))
        broker->failed_step = STEP_CERTIFICATE;
    return false;
}

bool broker_connect(Broker *broker, bool (*prepare)(void *data), void *data)
{
    g_autoptr(GPtrArray) nodes = nodes_parse(broker->plan.urls, NULL);
    int64_t time = MIN(broker_patience(broker), nodes->len > 1 ? HASTY_CONNECT_TIME : NEVER);
    Outcome worst = {0};
    Step step = STEP_NAME;
    for (unsigned i = 0; i < nodes->len; i++) {
        broker_close(broker);
        if (reach(broker, nodes->pdata[i], time) && (!prepare || prepare(data))) {
            g_autofree char *news =
                g_strdup_printf("using the broker at %s, after this", broker->node);
            if (i > 0)
                broker_log_failure(broker, news, &worst);
            outcome_clear(&worst);
            return true;
        }
        if (worst.verdict != VERDICT_SETUP_PROBLEM) {
            outcome_set(&worst, broker->failure.verdict, "%s", broker->failure.reason);
            step = broker->failed_step;
        }
    }
    broker_close(broker);
    broker->failure = worst;
    broker->failed_step = step;
    return false;
}

Span broker_version(const Broker *broker)
{
    return table_text(amqp_get_server_properties(broker->state), "version");
}

void broker_rest(Broker *broker, bool resting)
{
    if (resting)
        broker->refused_since = 0;
    if (resting && !broker_is_up(broker))
        broker_close(broker);
    if (broker->tunnel)
        tunnel_rest(broker->tunnel, resting);
}

void broker_close(Broker *broker)
{
    BrokerPlan plan = broker->plan;
    if (broker->state && !broker->was_lost && !broker->blocked_since) {
        tunnel_rest(broker->tunnel, false);
        outcome_clear(&broker->failure);
        broker->plan.line.timeout = TIME_FOR_GOODBYE;
        broker_call(broker, 0, AMQP_CONNECTION_CLOSE_METHOD,
                    &(amqp_connection_close_t){.reply_code = AMQP_REPLY_SUCCESS});
    }
    hang_up(broker, NULL);
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        g_clear_pointer(&broker->arriving[i], packet_free);
    packets_clear(&broker->delivered);
    packets_clear(&broker->returned);
    packets_clear(&broker->copies);
    g_clear_pointer(&broker->fates, g_byte_array_unref);
    g_clear_pointer(&broker->outbox, string_free);
    outcome_clear(&broker->failure);
    g_free(broker->refusal_text);
    g_free(broker->node);
    *broker = (Broker){.plan = plan};
}
