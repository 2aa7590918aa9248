/* Answers the link's calls on a port, and puts each through to the folder that its hello and
 * credentials choose, be that a sender or a receiver. Belongs on the loop. */
#pragma once

#include "link/channel.h"
#include "listen/port.h"

/* One folder. Its owner's struct starts with this. */
typedef struct Extension Extension;
struct Extension {
    Hello hello;

    /* The channel has been greeted back. `site` tells apart those who may call this folder: it is
     * empty if only one can. */
    void (*ring)(Extension *extension, Channel *channel, const char *site);

    /* A caller was turned away, as its Format or Charset differs. May be NULL. */
    void (*clash)(Extension *extension, const char *cause);

    Tenant *tenant; /* these two are the switchboard's */
    const Access *access;
};

#define SUPERSEDED "another call with the same login took over; give each folder its own"

/* For a `check`, as access_check(). */
bool switchboard_check(const Access *access, const char **key, GError **error);

bool switchboard_join(Extension *extension, const Access *access, Log *log, GError **error)
    MUST_CHECK;

/* Closes its channels. */
void switchboard_leave(Extension *extension);
