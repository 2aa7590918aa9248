/* The door, as its folder sees it. One thread at a time. */
#pragma once

#include "source/door.h"

/* All that it points to outlives the door. */
typedef struct {
    const SourceOptions *options;
    Tray *tray;
    Log *log;
    ReadOptions reading;
    int64_t duplicate_window;
    uint64_t max_waiting;
    bool once;
    Readings *readings;
    Waker keeper; /* is woken when door_review() is due */
} DoorPlan;

/* Starts the source if it listens. The door is shut until the first review. */
Door *door_new(const DoorPlan *plan, GError **error);

/* Waits until the source has stopped. */
void door_free(Door *door);

/* `passed` is the number of the last message whose outcome is filed. Returns why nothing can be
 * stored, or NULL, and may bring `*due_at` forward. After a failure, it may wait for the disk. */
char *door_review(Door *door, bool may_open, uint64_t passed, int64_t *due_at);

/* Starts a run of a source that polls. */
bool door_start_poll(Door *door, GError **error) MUST_CHECK;

/* Whether the run has called door_note_success(). */
bool door_poll_works(const Door *door);

/* Whether the run has ended, in which case `failure` is set if it failed. */
bool door_end_poll(Door *door, Outcome *failure);

/* Of a run that has ended: whether it asked to go on. */
bool door_poll_is_unfinished(const Door *door);
