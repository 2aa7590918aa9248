/* Writes some changes, in order, all or none. */
#pragma once

#include "database/catalog.h"

typedef struct {
    Db *db;
    const Table *versions; /* from register_prepare(); NULL will do if no change has a version */
    uint32_t peer;         /* that the changes come from, or 0 */

    /* Whether the last rows were all new, so that it pays to insert without looking. */
    bool expects_new;

    /* Of the last failure. */
    bool guessed;   /* it may be due to `expects_new`, which is now off */
    bool at_commit; /* it was a deferred constraint, which other rows might have met */
} Writing;

/* Sets `outdated[i]` for a change that is left out because its row has had that version or a newer
 * one. Errors are as in db.h; a rejection of several changes does not say which is at fault. */
bool transaction_write(Writing *writing, const Change *const *changes, size_t count, bool *outdated,
                       GError **error);
