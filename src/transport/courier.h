/* The session of every transport that posts one message at a time over HTTP. */
#pragma once

#include "transport/exchange.h"
#include "transport/payload.h"

typedef struct Courier Courier;

/* What tells such transports apart. */
typedef struct {
    Encoding encoding;

    /* Writes what goes before and after `message`, which is UTF-8. Failing rejects it. May be NULL.
     */
    bool (*wrap)(const Destination *destination, Span message, Payload *payload, GError **error);

    /* Sets all of the outcome but `transmitted` and `retry_after`. */
    void (*judge)(const Exchange *exchange, EnvelopeReader *reader, Outcome *outcome);

    /* In place of `wrap` and `judge`, for a message that is not HL7: completes `body`, which has
     * its `id`. Failing rejects it. */
    bool (*pack)(Courier *courier, const Parcel *parcel, HttpBody *body, GError **error);
} Manner;

struct Courier {
    Session session;
    SessionOptions options;
    Manner manner;
    Http *http;
    EnvelopeReader *reader;
    Payload payload;
    GString *converted;
};

/* `headers` are as for http_open(). */
Session *courier_open(const SessionOptions *options, Manner manner, const char *const *headers);
void courier_deliver(Session *session, Parcel *const *parcels, size_t count);
void courier_close(Session *session);

/* Transport.contact for a service that has no test: connects, shakes hands and posts nothing. */
Contact courier_contact(Session *session);
