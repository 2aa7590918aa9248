/* `Source: AMQP`: a worker, which takes requests from a RabbitMQ broker and publishes their
 * outcomes. */
#pragma once

#include "source/source.h"

#define AMQP_SOURCE_KEYS OWN_KEYS("Source Queue", "Partitions", "Source Partitions")

extern const Source amqp_source;
