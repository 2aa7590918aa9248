/* What the HTTP and SOAP sources share: a port, the choice of a folder, and the way from a request
 * through the door to its answer. Everything here belongs on the loop. */
#pragma once

#include "listen/https_listener.h"
#include "source/door.h"
#include "source/http_parts.h"

typedef struct Counter Counter;

/* A request, good during the call that gives it. */
typedef struct {
    Counter *counter;
    HttpsExchange *exchange;
    Span body;
    Caller *caller;
    SSL *tls;
} Visit;

/* How a protocol answers one request. `context` is whatever it needs for that. */
typedef struct {
    void (*trouble)(const void *context, Trouble trouble, HttpAnswer *answer);

    /* `reply` is an ACK for HL7, or the destination's own; otherwise it is empty. */
    void (*success)(const void *context, Span reply, HttpAnswer *answer);

    /* For a rejection with a reply, if the format is not HL7. */
    void (*rejection)(const void *context, const Outcome *outcome, HttpAnswer *answer);
    const void *context;
    size_t context_size; /* it is copied, to outlast the visit */
} Manners;

/* For a Protocol. `serve` gets each POST, and each GET if it `has_pages`, that is not from a web
 * page or a stranger. It must end with counter_answer(), counter_receive() or counter_study(), or
 * else have NULL from counter_choose(). */
void *counter_open(Port *port, struct evconnlistener *socket, void (*serve)(const Visit *visit),
                   bool has_pages, GError **error);
void counter_close(void *counter);

/* Work on a request whose time grows with its size. */
typedef struct {
    void (*read)(void *data);                      /* on any thread */
    void (*serve)(const Visit *visit, void *data); /* as the port's; not if the sender has gone */
    void (*free)(void *data);
    void *data;
} Study;

/* A large request is read beside the loop, in its turn, so that other senders need not wait. */
void counter_study(const Visit *visit, Study study);

/* For a Source. */
void *counter_join(const Protocol *protocol, Door *door, GError **error);
void counter_resume(void *tenant);
void counter_leave(void *tenant);

/* Whether a folder on the port has this format. */
bool counter_takes(const Counter *counter, const Format *format);

/* The sender's folder, by `login` or, if that is empty, HTTP's Basic. NULL if it was refused. */
Tenant *counter_choose(const Visit *visit, Login login, const Manners *manners);

/* Logs an answer that is an error, with `cause` unless that is NULL. */
void counter_answer(const Visit *visit, const HttpAnswer *answer, const char *cause);
void counter_refuse(const Visit *visit, Tenant *tenant, Trouble trouble, const Manners *manners);

/* Fills in the sender and the answer, and the token from Idempotency-Key if there is one. The
 * visit's body may be gone afterwards. */
void counter_receive(const Visit *visit, Tenant *tenant, Consignment consignment,
                     const Manners *manners);

extern const Source http_source, soap_source;
