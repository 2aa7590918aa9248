/* The queues behind a config's `Queue`. doc/cluster.md lists them. */
#pragma once

#include "broker/broker.h"

typedef struct {
    const char *name;
    unsigned partitions; /* one is the queue of that very name, which anybody may have made */
} Layout;

typedef struct {
    char text[256];
} QueueName;

typedef struct {
    uint64_t depth; /* without what a consumer holds */
    uint64_t consumers;
} Tally;

/* As Transport.check. */
bool layout_check(Layout layout, const BrokerPlan *plan, const char **key, GError **error);

QueueName layout_partition(Layout layout, unsigned index);
QueueName layout_dead_letters(Layout layout);
QueueName layout_name(Layout layout, const char *ending);

/* The same in every release and on every machine. */
unsigned layout_choose(Layout layout, const char *ordering_key);

/* Makes what is missing. Fails if the broker has another number of partitions in use. */
bool layout_declare(Broker *broker, Layout layout);

/* Tallies the partitions, and publishes that. Fails if their number has been changed. */
bool layout_survey(Broker *broker, Layout layout, Readings *readings, Tally *tally);

/* Whether giving this back once more could lose it, in a queue that another program made. */
bool layout_may_drop(Broker *broker, Layout layout, const Packet *request);

/* Connects, and changes nothing. */
Contact layout_contact(const BrokerPlan *plan, Layout layout);

/* Whether it exists, in which case it is added to `tally`. */
bool tally_queue(Broker *broker, const char *name, Tally *tally);

/* A quorum queue that never drops a message. */
bool declare_queue(Broker *broker, const char *name);
