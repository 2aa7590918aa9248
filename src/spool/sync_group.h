/* Files and folders that become durable together. One thread at a time. */
#pragma once

#include "util/error.h"
#include "util/stamp.h"

enum {
    SYNC_GROUP_SIZE = 8,
};

typedef struct {
    int fd;
    uint64_t device;
    uint64_t inode;
} SyncMember;

typedef struct {
    int anchor;     /* borrowed */
    bool sweep_due; /* one syncfs is to cover all that is on `device` */
    uint64_t device;
    SyncMember members[SYNC_GROUP_SIZE];
    unsigned count;
    int failure; /* an errno */
} SyncGroup;

/* `anchor` is a folder on the usual file system, opened before anything was written. */
void sync_group_init(SyncGroup *group, int anchor);
void sync_group_clear(SyncGroup *group);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SyncGroup, sync_group_clear)

/* Call after the last write. `fd` may then be closed. */
void sync_group_add(SyncGroup *group, int fd);

/* After a failure, all that was added must be written again before it is added again. */
bool sync_group_commit(SyncGroup *group, GError **error) MUST_CHECK;
