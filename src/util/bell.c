#include "util/bell.h"

#include "util/locked.h"

void bell_init(Bell *bell)
{
    *bell = (Bell){0};
    g_mutex_init(&bell->lock);
    g_cond_init(&bell->rung);
}

void bell_clear(Bell *bell)
{
    g_cond_clear(&bell->rung);
    g_mutex_clear(&bell->lock);
}

void bell_ring(Bell *bell, unsigned flags)
{
    LOCKED(bell);
    bell->flags |= flags;
    if (!bell->ringing)
        g_cond_signal(&bell->rung);
    bell->ringing = true;
}

unsigned bell_wait(Bell *bell, int64_t until)
{
    LOCKED(bell);
    while (!bell->ringing && g_get_monotonic_time() < until)
        g_cond_wait_until(&bell->rung, &bell->lock, until);
    unsigned flags = bell->flags;
    bell->ringing = false;
    bell->flags = 0;
    return flags;
}

unsigned bell_peek(Bell *bell)
{
    LOCKED(bell);
    return bell->flags;
}
