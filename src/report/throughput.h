/* A connection's recent outcomes over time, for a chart. It remembers what it has read, so asking
 * again costs only the lines added since. One thread at a time. */
#pragma once

#include "util/clock.h"

#include <glib.h>

#define THROUGHPUT_REACH (7 * 24 * 3600 * SECOND)

typedef struct Throughput Throughput;

/* Does not touch the disk. */
Throughput *throughput_new(const char *connection);
void throughput_free(Throughput *throughput);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Throughput, throughput_free)

typedef struct {
    int64_t start; /* on the real-time clock, a multiple of the width */
    uint64_t accepted;
    uint64_t rejected;
} Bucket;

/* Fills `count` buckets, oldest first; the last holds the present. `width` is a whole number of
 * minutes, and all together span no more than THROUGHPUT_REACH. Blocks on the disk. */
void throughput_read(Throughput *throughput, int64_t width, Bucket *buckets, size_t count);
