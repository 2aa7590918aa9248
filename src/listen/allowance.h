/* Bounds the memory that all listeners together hold for senders. Belongs on the loop. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ALLOWANCE_IN_ALL ((size_t)32 * 1024 * 1024)
#define ALLOWANCE_FOR_ANYONE ((size_t)32 * 1024)

/* One connection's. It starts zeroed, and must be set to 0 before it goes. */
typedef struct {
    size_t held;
} Allowance;

void allowance_set(Allowance *allowance, size_t held);

/* Whether the connection may read more; if not, ask again shortly. Once all is used, only those
 * that hold little may, and one other, so that a frame of any size gets through. */
bool allowance_may_grow(Allowance *allowance);

/* For one that must wait long for its own reasons: lets another be that one. Holding less does the
 * same. */
void allowance_rest(const Allowance *allowance);
