/* `Source: AMQP`: a worker, which takes requests from a RabbitMQ broker and publishes their
 * outcomes. */
#pragma once

#include "source/source.h"

extern const Source amqp_source;
