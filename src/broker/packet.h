/* A message as AMQP carries it, and smm's own headers. */
#pragma once

#include "format/outcome.h"

/* rabbitmq-c 0.12 moved its headers, and warns of the old names. */
#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_tcp_socket.h>
#endif

#define HEADER_VERDICT "smm-verdict"
#define HEADER_REASON "smm-reason"
#define HEADER_UPDATE_SIZE "smm-update-size"

typedef struct {
    amqp_channel_t channel;
    uint64_t tag;
    char *routing_key;
    amqp_basic_properties_t properties; /* those that it lacks are zero */
    GString *body;

    uint64_t size; /* that the body will have */
    amqp_pool_t pool;
} Packet;

Packet *packet_new(amqp_channel_t channel, uint64_t tag, amqp_bytes_t routing_key);
void packet_free(Packet *packet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Packet, packet_free)

/* Frees all that are in the queue. */
void packets_clear(GQueue *packets);

/* Copies the properties, as they are encoded, and readies the body. */
bool packet_take_header(Packet *packet, amqp_bytes_t raw, uint64_t size);

/* Empty if it has no such entry or header, or that is not text. */
Span table_text(const amqp_table_t *table, const char *name);
Span packet_header(const Packet *packet, const char *name);

/* How often a quorum queue has had it back. */
int64_t packet_times_given_back(const Packet *packet);

/* The outcome that a reply from smm carries. False if another program wrote it. */
bool packet_read_outcome(const Packet *packet, Outcome *outcome);

/* Cut, if need be, to fit in a header. */
Span packet_fit_reason(const char *reason);

static inline amqp_bytes_t bytes_of(Span span)
{
    return (amqp_bytes_t){span.length, (void *)span.data};
}

static inline Span span_of_bytes(amqp_bytes_t bytes)
{
    return bytes.len ? (Span){bytes.bytes, bytes.len} : span_of(NULL);
}

/* These point to their arguments. */
amqp_table_entry_t entry_of_text(const char *name, Span text);
amqp_table_entry_t entry_of_number(const char *name, int32_t number);
amqp_table_entry_t entry_of_yes(const char *name);

#define TABLE_OF(entries) ((amqp_table_t){G_N_ELEMENTS(entries), (entries)})
