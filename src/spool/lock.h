/* smm.lock: whoever holds the kernel's lock on it serves the folder. */
#pragma once

#include "spool/folder.h"

#define LOCK_NAME "smm.lock"

/* Starts zeroed. */
typedef struct {
    bool is_held;
    int fd;
    Stamp identity;
} Lock;

/* The error's code is EWOULDBLOCK if another process has it. Also does takeover_begin(). */
bool lock_acquire(Lock *lock, Folder *folder, GError **error) MUST_CHECK;

/* Someone who removes smm.lock must not let in a second process while this one is at work, so
 * request/ is locked too, for as long as it is open. Fails as lock_acquire() does. */
bool lock_requests(Folder *folder, GError **error) MUST_CHECK;
void lock_release(Lock *lock);

/* Whether any process holds it. Asking disturbs no one. */
bool lock_is_taken(const Folder *folder);

/* False also if someone removed the file, since another process could then lock a new one. */
bool lock_is_held(const Lock *lock, const Folder *folder);
