/* The workers of one queue, who call out every second and so come to the same division of its
 * partitions. Safety does not rest on that: the broker gives a partition to one at a time. */
#pragma once

#include "broker/layout.h"

/* Starts zeroed. */
typedef struct {
    Layout layout;
    char *id;
    GHashTable *others; /* when each was last heard, by id */
    int64_t joined_at;
    int64_t call_at;
    bool has_left;
    unsigned rank;
} Crew;

/* Their calls then come as packets on CHANNEL_OF_CREW. */
bool crew_join(Crew *crew, Broker *broker, Layout layout);
void crew_hear(Crew *crew, const Packet *call);

/* Calls out if that is due, and forgets those who have fallen silent. */
bool crew_tend(Crew *crew, Broker *broker);
void crew_leave(Crew *crew, Broker *broker);
void crew_clear(Crew *crew);

/* False until the others have had time to answer. */
bool crew_is_known(const Crew *crew);
unsigned crew_size(const Crew *crew);

/* Whether this worker should have that partition, as of the last crew_tend(). */
bool crew_assigns(const Crew *crew, unsigned partition);
