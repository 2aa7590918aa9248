/* Changes in folders, as inotify reports them. They are hints: some changes bring no event. */
#pragma once

#include "util/error.h"
#include "util/waker.h"

#include <stdint.h>
#include <sys/inotify.h>

typedef enum {
    WATCH_FOLDER,
    WATCH_REQUESTS, /* also reports each write */
} WatchKind;

typedef struct {
    void *owner; /* NULL if the event is about watching as a whole */
    WatchKind kind;
    uint32_t mask;    /* IN_...; IN_Q_OVERFLOW, without an owner, means that events were lost */
    const char *name; /* empty for the watched folder itself */
    int error;        /* if not 0, why folders go unwatched; comes once, without an owner */
} WatchEvent;

typedef struct Watcher Watcher;
typedef struct Watch Watch;

/* Call once, while few descriptors are open. */
void watch_init(void);

/* Starts the thread, of which there can be one at a time. It uses `waker` when there are events. */
Watcher *watcher_new(Waker waker, GError **error);

/* Only after each watch is freed. */
void watcher_free(Watcher *watcher);

/* Hands over the events so far, in order. */
void watcher_deliver(Watcher *watcher, void (*handle)(const WatchEvent *event, void *data),
                     void *data);

/* A watch that is on no folder yet. A NULL watcher gives NULL, for which the calls below do
 * nothing. */
Watch *watch_new(Watcher *watcher, WatchKind kind, void *owner);

/* Never blocks. Call it on the thread that delivers; no event for this watch follows. */
void watch_free(Watch *watch);

/* Whether there is no need for watch_move() to get to the folder with this inode. */
bool watch_is_on(Watch *watch, uint64_t inode);

/* Moves the watch to the folder that is now at `path`, and so touches the disk. Returns true if
 * that is a new one: its earlier changes were missed. */
bool watch_move(Watch *watch, const char *path);
