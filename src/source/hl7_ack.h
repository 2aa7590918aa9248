/* The HL7 answer to what a sender brought: one message, several, or a batch, with any line ends. */
#pragma once

#include "source/door.h"

/* Refuse a consignment with more messages than this: no further ones are acknowledged. */
#define HL7_MOST_ACKS 10000
#define HL7_TOO_MANY "it holds more than 10,000 messages; send fewer at a time"

typedef struct {
    size_t messages; /* ACKs included */
    size_t acks;
} Hl7Tally;

Hl7Tally hl7_tally(Span content);

typedef enum {
    /* For a protocol in which each request has a reply: one AA, AE or AR for each message. */
    ACK_ALWAYS,

    /* In MLLP frames, and as MSH-15 and MSH-16 ask: none, one or two for a lone message, and for
     * several, one frame with at most one ACK each. */
    ACK_AS_ASKED,
} AckStyle;

/* Each appends to `out`. A batch gets a batch, and an ACK gets nothing. Content without a message,
 * or only the beginning of one, can be refused too. */
void hl7_ack_stored(Span content, AckStyle style, GString *out);
void hl7_ack_refused(Span content, const char *cause, AckStyle style, GString *out);

/* The destination's own reply, or if it gave none, an ACK with its verdict and reason. */
void hl7_ack_answered(Span content, const Outcome *outcome, AckStyle style, GString *out);
