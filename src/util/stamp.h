/* What stat says about a file, kept to notice later that it changed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t device;
    uint64_t mount;
    uint64_t inode;
    uint64_t size;
    /* Nanoseconds of the real-time clock. `born` is `modified` where no birth time is kept. */
    int64_t born;
    int64_t modified;
    int64_t changed;
    mode_t mode; /* 0 for a file that is not there */
    uid_t owner;
    gid_t group;
} Stamp;

/* These set errno and zero the stamp when they fail. stamp_at() does not follow a last symlink. */
bool stamp_at(int folder, const char *name, Stamp *stamp);
bool stamp_path(const char *path, Stamp *stamp);
bool stamp_fd(int fd, Stamp *stamp);

/* Changes whenever the file does. Leaves out the device, whose number can change at boot. */
uint64_t stamp_digest(const Stamp *stamp);

bool stamp_equal(const Stamp *a, const Stamp *b);
bool stamp_same_file(const Stamp *a, const Stamp *b);

/* Microseconds since the last change, by this machine's clock; negative if that lies ahead. */
int64_t stamp_age(const Stamp *stamp);

/* File times are coarse: a second change soon after the first can leave the stamp as it was. */
bool stamp_is_conclusive(const Stamp *stamp);
