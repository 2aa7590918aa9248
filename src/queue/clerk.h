/* Files outcomes in the outputs, and makes the checkpoints: steps d and e of doc/spool.md. */
#pragma once

#include "queue/delivery.h"
#include "spool/held.h"
#include "spool/history.h"
#include "spool/view.h"
#include "tray/tray.h"

/* What the clerk works with; all of it outlives the clerk. */
typedef struct {
    Spool *spool;
    View *view;
    Held *held;
    Totals *totals;
    Tray *tray;
} Desk;

typedef struct Clerk Clerk;

Clerk *clerk_new(const Desk *desk);

/* Drops all since the last checkpoint, as a crash would. After any failure, nothing else is safe.
 */
void clerk_free(Clerk *clerk);

/* `done` holds whole messages whose outcomes are durable, in file order. */
bool clerk_file(Clerk *clerk, GQueue *done, GError **error) MUST_CHECK;

/* On the monotonic clock, or NEVER. */
int64_t clerk_checkpoint_due_at(const Clerk *clerk);

/* Also finishes the jobs that have ended. If `waiting` is not NULL, that job must wait for a retry,
 * and shows what was rejected so far. */
bool clerk_checkpoint(Clerk *clerk, Job *waiting, GError **error) MUST_CHECK;
