/* Tells which of the frames on one socket make up the reply to the message in hand.
 *
 * Only MSA-2 ties a frame to a message, and a peer can send an ACK at any time. So a socket
 * carries a further message only if no ACK of an earlier one could pass for that message's. */
#pragma once

#include "transport/transport.h"

typedef struct MllpReply MllpReply;

/* What is still worth waiting for. */
typedef enum {
    AWAITING_ANSWER,
    AWAITING_APPLICATION_ACK, /* a commit ACK came, and the message asks for both */
    AWAITING_CONTROL_ID,      /* an answer came, but one that names the message would beat it */
    AWAITING_NOTHING,
} Awaiting;

/* `destination` and `log` must outlive it. */
MllpReply *mllp_reply_new(const Destination *destination, Log *log);
void mllp_reply_free(MllpReply *reply);

/* Whether the socket may carry this message. A new one always may. */
bool mllp_reply_can_tell_apart(const MllpReply *reply, Span message);
void mllp_reply_forget_socket(MllpReply *reply);

/* Call just before the message is written: no frame added until then can answer it. `message` must
 * last until mllp_reply_end(). */
void mllp_reply_begin(MllpReply *reply, Span message);
void mllp_reply_add(MllpReply *reply, Span frame);
Awaiting mllp_reply_awaiting(const MllpReply *reply);

/* Says that it never came, so it is not awaited for later messages. */
void mllp_reply_stop_awaiting(MllpReply *reply);

/* Undoes that, for a peer that may have changed. */
void mllp_reply_forget_peer(MllpReply *reply);

/* Judges as acknowledgement_judge() does. False if no frame came, late ones aside. */
bool mllp_reply_judge(MllpReply *reply, Outcome *outcome);
void mllp_reply_end(MllpReply *reply);
