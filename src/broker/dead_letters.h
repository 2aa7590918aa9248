/* What could not be read or routed waits in a queue of its own, with the reason in a header. */
#pragma once

#include "broker/layout.h"

/* Differs each time that a request is brought back, so that it is not taken for a repeat. */
#define HEADER_RESENT "smm-resent"

/* Both publish a copy, and do not wait for its confirm. */
bool dead_letters_add_request(Broker *broker, Layout layout, const Packet *request,
                              const char *queue, const char *reason);
bool dead_letters_add_reply(Broker *broker, Layout layout, const Packet *reply, const char *reason);

/* Connects, and puts each back where it was. Returns a sentence that says how many. */
char *dead_letters_resend(const BrokerPlan *plan, Layout layout, GError **error);
