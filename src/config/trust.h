/* Whoever can write a config, or the folder it is in, must not gain smm's rights.
 * "Others" are all users but root and smm's own. */
#pragma once

#include "util/error.h"

typedef struct {
    const char *folder; /* the connection's, absolute */
    bool confined;      /* others can change the config, so paths must stay inside the folder */
} Trust;

/* An O_PATH descriptor for the regular file at `path`, which is absolute or relative to the folder.
 * Returns -1, with a predicate in `error`, if it is missing or if others could have steered smm to
 * it. The code is EXDEV if a confined path leads outside the folder. */
int trust_locate(Trust trust, const char *path, GError **error);

/* Whether others can change the config that `fd` was located at. */
bool trust_is_exposed(const char *folder, int fd);

/* A path that opens the very file behind a descriptor, whatever has become of its name. */
typedef struct {
    char text[32];
} FdPath;

FdPath fd_path(int fd);
