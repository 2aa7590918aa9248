/* What people ask of a connection, as empty files beside its config. Whoever serves the folder, now
 * or later, finds them. */
#pragma once

#include "spool/folder.h"

typedef enum {
    WISH_PAUSE, /* stands until it is withdrawn */
    WISH_RETRY,
    WISH_SKIP_MESSAGE,
    WISH_SKIP_FILE,
    WISH_SKIPPING, /* what either becomes while it is carried out, so that a crash ends it */
    WISH_COUNT,
} Wish;

/* Succeeds if it was made already. */
bool wish_make(const Folder *folder, Wish wish, GError **error) MUST_CHECK;
bool wish_stands(const Folder *folder, Wish wish);

/* These say whether it stood, and no longer does. */
bool wish_withdraw(const Folder *folder, Wish wish);
bool wish_turn_into(const Folder *folder, Wish wish, Wish other);
