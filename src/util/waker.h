/* Tells some thread that it has work. Any thread may call, so `wake` must never block. */
#pragma once

typedef struct {
    void (*wake)(void *data); /* NULL if there is nobody to wake */
    void *data;
} Waker;

static inline void waker_wake(Waker waker)
{
    if (waker.wake)
        waker.wake(waker.data);
}
