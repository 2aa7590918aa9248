/* Gets a sending folder its channel, by dialling or by being called. `deliver` and `collect` share
 * that, and it stays up between them. */
#pragma once

#include "transport/link_dial.h"

typedef struct Tether Tether;

/* For a destination that is not called. */
Dialling tether_dialling(const Destination *destination);

/* Transport.attach, .detach and .rest. */
void *tether_attach(const Destination *destination, Log *log, Waker summons, GError **error);
void tether_detach(void *tether);
void tether_rest(void *tether);

/* Returns false only if the channel has ended, or the session is cancelled. */
typedef bool (*ChannelWork)(Channel *channel, void *data);

/* Does `work`, again on a new channel if one that had worked breaks. Otherwise sets `failure`. */
bool tether_use(const SessionOptions *options, ChannelWork work, void *data, Outcome *failure);
