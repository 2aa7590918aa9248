/* Calls another smm, for a sender or a receiver. */
#pragma once

#include "link/channel.h"
#include "transport/transport.h"

typedef struct {
    const char *url;
    const Destination *line; /* for its CA File, Proxy, Timeout and client certificate */
    Hello hello;
} Dialling;

/* As Transport.check. `url_key` is the key that holds the URL. */
bool link_check_dialling(const Dialling *dialling, const char *url_key, const char **key,
                         GError **error);

/* Blocks until it is connected, and does not wait for the answer to its hello. NULL, with
 * `failure` set, if it cannot. Hold the loop, and keep `line`, until after channel_hang_up(). */
Channel *link_dial(const Dialling *dialling, const atomic_bool *cancelled, Outcome *failure);

/* Finds out whether the other end would let this one in, without disturbing a link that is up. */
Contact link_contact(Dialling dialling);

/* As Transport.place, for a URL or the address of a listener. */
char *link_place(const char *address, const char *user_id);
