/* `Type: AMQP`: publishes requests to a broker, and collects their replies. It is in broker/. */
#pragma once

#include "transport/transport.h"

#define WITHOUT_RABBITMQ(what)                                                                     \
    "this smm was built without rabbitmq-c, which " what " needs; install librabbitmq-dev, and "   \
    "build it again"

#define AMQP_TRANSPORT_KEYS OWN_KEYS("Queue", "Partitions", "Reply: none")

extern const Transport amqp_transport;
