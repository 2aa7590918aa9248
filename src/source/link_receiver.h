/* The receiving end of one channel, whoever dialled it: stores packets, and pays what it owes. */
#pragma once

#include "link/channel.h"
#include "source/door.h"

typedef struct Receiver Receiver;

/* What the folder says of itself. */
Hello receiver_hello(const SourceOptions *options);

/* `site` is as for Extension.ring. */
Receiver *receiver_new(Door *door, Channel *channel, const char *site);
void receiver_free(Receiver *receiver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Receiver, receiver_free)

/* Does all that can be done now. Blocks on the disk, but never on the line. */
void receiver_work(Receiver *receiver);

/* Whether the sender has said that it has nothing more. */
bool receiver_is_done(const Receiver *receiver);
