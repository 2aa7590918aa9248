/* `Type: AMQP`: publishes requests to a RabbitMQ broker, and collects their replies. */
#pragma once

#include "transport/transport.h"

#define WITHOUT_RABBITMQ(what)                                                                     \
    "this smm was built without rabbitmq-c, which " what " needs; install librabbitmq-dev, and "   \
    "build it again"

extern const Transport amqp_transport;
