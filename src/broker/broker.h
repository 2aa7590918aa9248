/* A connection to a RabbitMQ broker, for one thread at a time. Whatever waits also listens, so
 * deliveries, confirms and heartbeats are never missed. The first failure stands, and every call
 * fails until the next broker_connect(). */
#pragma once

#include "broker/packet.h"
#include "broker/tunnel.h"

enum {
    CHANNEL_FOR_CALLS = 1,
    CHANNEL_FOR_CONFIRMS,
    CHANNEL_OF_CREW,
    CHANNEL_OF_FIRST_QUEUE,
    CHANNEL_COUNT = CHANNEL_OF_FIRST_QUEUE + MOST_PARTITIONS,
};

typedef struct {
    const char *urls;
    const char *user_id; /* this and the next are for a URL that has no login */
    const char *password;
    const char *key_prefix; /* of the config keys that gave those: "Source " or nothing */
    Destination line;       /* a shallow copy, for its trust, identity, proxy and Timeout */
    const atomic_bool *cancelled;
    Log *log;
} BrokerPlan;

typedef enum {
    FATE_UNKNOWN,
    FATE_CONFIRMED,
    FATE_REFUSED,
} Fate;

/* Starts as {.plan = ...}. */
typedef struct {
    BrokerPlan plan;
    Outcome failure; /* "try later" or a set-up problem */
    Step failed_step;
    bool was_lost; /* the failure is one that connecting again may cure at once */

    /* The broker's code and words, when it last closed a channel or the connection. */
    unsigned refusal;
    char *refusal_text;

    GQueue delivered;  /* of Packet, for the caller to take */
    GQueue returned;   /* the same: what no queue took, although it is confirmed */
    GByteArray *fates; /* a Fate for each one published since broker_forget_fates() */

    /* The rest is its own. */
    char *node;
    Tunnel *tunnel;
    amqp_connection_state_t state;
    Packet *arriving[CHANNEL_COUNT];
    GString *outbox; /* the frames of small publications, which go in one write */
    uint64_t forgotten;
    size_t first_unknown;
    GQueue copies; /* of Packet, with the place of its fate as its tag */
    int64_t refused_since;
    int64_t blocked_since;
    amqp_channel_t calling;
    amqp_method_number_t awaited;
    void *answer;
} Broker;

/* As Transport.check. */
bool broker_check(const BrokerPlan *plan, const char **key, GError **error);

/* Tries each node in turn, until it has logged in and `prepare`, unless NULL, has succeeded. */
bool broker_connect(Broker *broker, bool (*prepare)(void *data), void *data);

/* Says goodbye if it can, and leaves it as it started. What was not acknowledged goes back. */
void broker_close(Broker *broker);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Broker, broker_close)

bool broker_is_up(const Broker *broker);

/* Such as "3.10.8". */
Span broker_version(const Broker *broker);

/* Keeps it alive between uses. */
void broker_rest(Broker *broker, bool resting);

/* Both return false. The second is for the last refusal. */
bool broker_fail(Broker *broker, Verdict verdict, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool broker_fail_as_refused(Broker *broker);

/* For a failure that is got over. Leaves out the broker's own words. */
void broker_log_failure(const Broker *broker, const char *preface, const Outcome *failure);

/* Takes in all that has come, having waited for something until a time on the monotonic clock, or
 * until `signal`, unless it is -1, is readable. It may return sooner. */
bool broker_listen(Broker *broker, int64_t until, int signal);

/* Sends a method, and gives the answer, which is good until the next call; or NULL. */
void *broker_call(Broker *broker, amqp_channel_t channel, amqp_method_number_t method,
                  void *arguments);

/* The same on CHANNEL_FOR_CALLS, but a refusal with this code (any, if it is 0) is no failure. */
void *broker_try(Broker *broker, amqp_method_number_t method, void *arguments, unsigned code);

bool broker_open_channel(Broker *broker, amqp_channel_t channel);

/* Its deliveries go back to their queue, in order, and leave `delivered`. */
bool broker_close_channel(Broker *broker, amqp_channel_t channel);

/* Opens the channel too. With a `prefetch` of 0, nothing is to be acknowledged. */
bool broker_consume(Broker *broker, amqp_channel_t channel, const char *queue, uint16_t prefetch);

/* Waits for the next packet of a queue, and fails if there is none. */
Packet *broker_fetch(Broker *broker, const char *queue);

bool broker_acknowledge(Broker *broker, const Packet *packet, bool with_earlier);

/* Both are persistent and mandatory, and may be held back until broker_await_confirms(). If the
 * broker refuses it, the first is published again, out of turn; for the second, that is the
 * caller's business. */
bool broker_publish(Broker *broker, Span queue, amqp_basic_properties_t properties, Span body);
bool broker_offer(Broker *broker, Span queue, amqp_basic_properties_t properties, Span body);

/* Waits until every fate is known, and after a refusal a moment longer. A queue refuses while it
 * elects a leader, so that is a failure only once nothing has been confirmed for a while. */
bool broker_await_confirms(Broker *broker);
void broker_forget_fates(Broker *broker);

/* To an exchange, with no promise that anybody gets it. */
bool broker_broadcast(Broker *broker, amqp_channel_t channel, const char *exchange, Span body);
