/* One stretch of sending, with one set of settings: a window, its lanes and its clerk. */
#pragma once

#include "queue/clerk.h"
#include "queue/lanes.h"

typedef struct Shift Shift;

Shift *shift_new(const Desk *desk, const Settings *settings, Lanes *lanes, Bell *bell, Pace *pace,
                 Skip *skip);

/* No lane may be running. */
void shift_free(Shift *shift);

typedef struct {
    bool over;
    int64_t due_at; /* for the next step, unless the bell rings first */
    bool answered;  /* the destination has answered in this shift */
    bool swift;     /* it answers faster than .work could be written */
    bool slow;
    uint64_t answers;
    int64_t pending_since;  /* as in WindowState */
    bool interrupted;       /* it is over, but another could go on */
    const Outcome *failure; /* why it is over, if that was a failure */
} ShiftState;

/* Starts lanes, syncs, files and makes checkpoints, as each falls due. After a disk error, halt it,
 * wait for the lanes, and free it. */
bool shift_step(Shift *shift, ShiftState *state, GError **error) MUST_CHECK;

/* Lets it end once what is in flight has been answered. */
void shift_halt(Shift *shift);

Window *shift_window(Shift *shift);
