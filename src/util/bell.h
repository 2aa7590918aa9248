/* Lets any thread wake one that waits, and say why in flags. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GMutex lock;
    GCond rung;
    bool ringing;
    unsigned flags;
} Bell;

void bell_init(Bell *bell);
void bell_clear(Bell *bell);
void bell_ring(Bell *bell, unsigned flags);

/* Waits until it rings or until a time on the monotonic clock. Returns the flags, and clears them.
 */
unsigned bell_wait(Bell *bell, int64_t until);

/* Returns the flags, and leaves them. */
unsigned bell_peek(Bell *bell);
