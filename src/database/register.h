/* What smm_versions holds on some keys, during one transaction.
 *
 * Keys that differ only in their last two digits share one of its rows, a leaf, so that copying a
 * numbered table costs a hundredth more rows, and not twice as many. A leaf is named by a hash, and
 * holds a format byte, then for each key its slot (1 byte), version (8), the row's fingerprint (8),
 * peer (4), Origin (1), whether it has child tables (1) and, if so, a hash of their names (4) and
 * their fingerprint (8), all big-endian. Each table also has a row under its own name, which
 * writers lock. */
#pragma once

#include "database/fingerprint.h"

#define REGISTER_TABLE "smm_versions"

/* Of a row's newest version. These numbers are stored. */
typedef enum {
    ORIGIN_HERE = 0,
    ORIGIN_RECORDED = 1,   /* it was received, and its sender will refuse any older one */
    ORIGIN_UNRECORDED = 2, /* its sender may yet take an older one */
    ORIGIN_CONTESTED = 3,  /* the same, and this site has sent such a one */
} Origin;

typedef struct {
    int64_t version; /* 0 for a key that has had none */
    Origin origin;
    uint32_t peer; /* that it came from, or 0 */
    Print print;   /* as it was written */
    size_t mark;   /* the caller's, and not stored */
} Standing;

/* Describes smm_versions, having created it if need be. Outside a transaction. */
Table *register_prepare(Db *db, GError **error);

/* Keeps other writers of versions from the table until the transaction ends. */
bool register_lock(Db *db, const Table *table, GError **error);

typedef struct Register Register;

/* Sets `standings[i]` for each change, to the same one for the same key. With `stored`, which is
 * from register_prepare(), they are locked and read; without, they start empty. */
Register *register_open(Db *db, const Table *stored, const Change *const *changes, size_t count,
                        Standing **standings, GError **error);

/* Writes those that were changed. */
bool register_save(Register *book, GError **error);
void register_free(Register *book);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Register, register_free)
