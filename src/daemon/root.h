/* A root as the user named it. These calls touch the disk. */
#pragma once

#include "daemon/search.h"

/* Gives the root's real path as its one subfolder, so that two names for it lead to one place. */
Sighting root_resolve(const char *path);

/* Marks the root as having a daemon, so that starting smm over and over leaves only one, even where
 * there is no connection to lock or no root yet. Nothing is written. The mark lasts while `*claim`,
 * which starts as -1, stays open; call again to follow a root that was replaced.
 *
 * Returns false if another daemon has the root. Where locks do not work, every daemon gets it. */
bool root_claim(const char *path, int *claim);
