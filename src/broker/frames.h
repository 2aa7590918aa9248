/* What the parts of broker.h share. */
#pragma once

#include "broker/broker.h"

#define FRAME_SIZE AMQP_DEFAULT_FRAME_SIZE

/* As broker_listen(), but past the deadline the connection is lost. */
bool broker_listen_or_fail(Broker *broker, int64_t deadline);

/* How long the broker may take over a call, a confirm or a write. */
int64_t broker_patience(const Broker *broker);

/* Whether a status of rabbitmq-c is good. If not, the connection is lost. */
bool broker_heed_status(Broker *broker, int status);

/* Writes whole frames past rabbitmq-c. The broker must be up. */
bool broker_send_frames(Broker *broker, Span frames);

void broker_hear_method(Broker *broker, amqp_channel_t channel, amqp_method_t method);

/* Opens CHANNEL_FOR_CONFIRMS, whose publications the broker then counts from 1. */
bool broker_open_for_confirms(Broker *broker);
