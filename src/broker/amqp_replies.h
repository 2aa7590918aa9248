/* An origin's reply queue, and the correlation ids that tie its packets to parcels. */
#pragma once

#include "broker/layout.h"

typedef struct {
    char text[96];
} CorrelationId;

CorrelationId correlation_id_of(const Parcel *parcel, const Destination *destination);

/* Before publishing: names the reply queue, and makes it if it is missing. `next` is the first
 * parcel that will be published. */
bool replies_expect(Broker *broker, const Destination *destination, const Parcel *next,
                    QueueName *name);

/* Starts to consume it. If it is missing, all that is pending is given up. */
bool replies_listen(Broker *broker, const Destination *destination, const Homecoming *home);

/* Brings home all that the broker has delivered, and then acknowledges it. */
bool replies_take(Broker *broker, Layout layout, const Destination *destination,
                  const Homecoming *home);
