/* malloc and free for trees of many small nodes. All threads share one heap, to save memory, and
 * would queue for its lock at each node; so each keeps a few megabytes of the blocks that it frees.
 * Blocks are the C library's own, and the two kinds of call may be mixed. */
#pragma once

#include <stddef.h>

void *spare_malloc(size_t size);
void spare_free(void *block);
