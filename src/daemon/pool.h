/* Threads for blocking work, made when needed and gone when idle. One thread, the owner, makes all
 * the calls here.
 *
 * Only a few young tasks of each priority run at once, which bounds threads and memory in a burst.
 * A task stops counting, and so delays no other, once it has run for a while (a long send, a hung
 * mount), and much sooner if it only sleeps (a slow registry). */
#pragma once

#include "util/waker.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PRIORITY_EVENT, /* something has just happened */
    PRIORITY_DUE,   /* discovery and timers, which come in crowds */
    PRIORITY_SCAN,  /* most likely there is nothing to do */
    PRIORITIES,
} Priority;

typedef struct {
    void (*run)(void *data);
    void *data;

    /* The pool's own. */
    Priority priority;
    int64_t old_at;
    struct Worker *worker;
    GList link;
    GQueue *queue;
} Task;

typedef struct Pool Pool;

/* `waker` asks the owner for pool_take_finished() and pool_dispatch(). */
Pool *pool_new(Waker waker);

/* Only when every task has been taken back. */
void pool_free(Pool *pool);

/* The task is the pool's until pool_take_finished() returns it. */
void pool_submit(Pool *pool, Task *task, Priority priority);

/* If a submitted task has not started yet, gives it at least this priority and returns true. */
bool pool_hurry(Pool *pool, Task *task, Priority priority);

/* Whether a submitted task has started, and has not finished. */
bool pool_is_running(Pool *pool, const Task *task);

/* Starts what may start, with at most `limit` tasks running, young or old. Returns the monotonic
 * time at which to call again, or NEVER. */
int64_t pool_dispatch(Pool *pool, unsigned limit);

/* NULL if there is none. */
Task *pool_take_finished(Pool *pool);
