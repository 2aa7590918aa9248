/* The requests that a worker has lent to its folder, from being stored until the broker has their
 * outcomes. A request's partition is told by its channel. */
#pragma once

#include "broker/layout.h"
#include "source/door.h"

typedef struct {
    Door *door;
    Broker *broker;
    Layout layout;

    unsigned count;
    unsigned by_partition[MOST_PARTITIONS];
    uint64_t answered;
    bool some_were_withdrawn; /* so nothing more may be lent before they have been given back */

    GHashTable *requests; /* lists of Packet, by lasting id */
    GQueue replied;       /* of Packet, to be acknowledged */
} Loans;

static inline unsigned partition_of(const Packet *request)
{
    return request->channel - CHANNEL_OF_FIRST_QUEUE;
}

Loans loans_new(Door *door, Broker *broker, Layout layout);
void loans_clear(Loans *loans);

/* For each request as it comes: keeps a copy among the dead letters if the broker may drop it. */
void loans_insure(Loans *loans, const Packet *request);

/* Takes the packets over, and stores them. Those that cannot be read are answered at once. */
bool loans_make(Loans *loans, const GPtrArray *requests);

/* Publishes the outcomes that are owed, also from earlier connections. Once those are confirmed, it
 * acknowledges their requests, and settles the debts. */
bool loans_repay(Loans *loans);
