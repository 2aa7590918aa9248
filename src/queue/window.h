/* The messages from the first that is not filed to the last that was read. Lanes take them in an
 * order that keeps each patient's in sequence, and settle them in any order; the clerk collects
 * them in file order. A window lasts until the first failure, or until nothing is left. */
#pragma once

#include "queue/feed.h"
#include "queue/repeats.h"
#include "queue/trial.h"
#include "util/bell.h"

typedef struct Window Window;

/* What one window hands on to the next. */
typedef struct {
    bool cautious;        /* send one message at a time, until there is an answer */
    int64_t last_send_at; /* for `Rate Limit` */
    Suspects suspects;
} Pace;

/* `bell` is rung when window_state() is worth another look. `pace` is the window's until it is
 * freed. With a `skip`, it only sets aside: it has no work for lanes. */
Window *window_new(Spool *spool, const Settings *settings, Bell *bell, Pace *pace, Skip *skip);
void window_free(Window *window);

/* For lanes. */

/* Waits for the next run of deliveries, all for one destination; false if the lane should leave.
 * `*wants_company` says that there is work for one more lane. */
bool window_take(Window *window, GPtrArray *run, bool *wants_company);

/* Has the next run of the file ready, so that the next take need not read it. */
void window_read_ahead(Window *window);

/* Journals the outcomes in their parcels. */
void window_settle(Window *window, GPtrArray *run);

/* For the collector. */

/* The destination of the oldest delivery that is pending, and its id; NULL if there is none, or the
 * window is halted. */
const Destination *window_oldest_pending(Window *window, ParcelId *id);

/* As the members of a Homecoming. */
bool window_resolve(Window *window, const Destination *from, ParcelId id, Outcome *outcome,
                    Repeats *repeats);
void window_give_up(Window *window, const Destination *from, const char *reason);
bool window_keep(Window *window);

/* For the connection's thread. */

typedef struct {
    bool has_work;          /* for a lane */
    bool wants_lane;        /* for one more, as all are in flight */
    bool has_done_work;     /* for the clerk */
    bool starts_recalled;   /* the first of that is from before a crash or a disk error */
    bool filling_up;        /* lanes will soon have to wait for the clerk */
    int64_t unsynced_since; /* or NEVER */
    int64_t pending_since;  /* on the real-time clock, or 0 if nothing is */
    uint64_t answers;
    uint64_t answered_bytes;
    bool halted;
    const Outcome *failure; /* what halted it, if anything */
    const GError *error;    /* or this, from the disk */
    Job *lost;              /* see Feed */
    Job *first_job;
} WindowState;

/* Also reads on if nothing is open, so call it when there are new jobs. */
WindowState window_state(Window *window);

/* The deliveries that it holds, in file order; only while no lane is running. */
const GList *window_contents(const Window *window);

/* Has `skip` mean the message that is first now, even if that gets its answer meanwhile. */
void window_locate(Window *window, Skip *skip);

/* Lets nothing more be taken. `failure` may be NULL. Any thread may call. */
void window_halt(Window *window, const Outcome *failure);

/* Syncs the journal, and moves to `done` the deliveries that can then be filed. */
bool window_collect(Window *window, GQueue *done, GError **error) MUST_CHECK;

/* Frees them, which makes room. */
void window_discard(Window *window, GQueue *done);
