/*
 * What was written since the last good sync. When a sync fails, Linux gives that data up, and the
 * next sync succeeds without it. This does the same at once, by zeroing it. Thread-safe.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef enum {
    REACH_FILE,
    REACH_DISK,
} Reach;

void unsynced_add(int fd, off64_t offset, size_t length);
void unsynced_keep(int fd, Reach reach);
void unsynced_lose(int fd, Reach reach);

typedef struct {
    char text[32];
} Link;

/* The descriptor's name under /proc. */
Link link_to(int fd);

/* Loses everything, and lets no further write or sync return. The process must end. */
void unsynced_lose_for_good(void);
