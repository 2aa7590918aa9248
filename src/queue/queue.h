/* A folder's durable queue: takes files in, sends them in shifts, and gets over disk errors. It is
 * told what it may do, and knows nothing of configs, markers or retry schedules. One thread. */
#pragma once

#include "queue/shift.h"
#include "spool/pruner.h"
#include "spool/scanner.h"

/* Lives as long as the connection, but holds descriptors only from open to close. */
typedef struct {
    Spool spool;
    Scanner scanner;
    View view;
    Pruner pruner;
    Lanes *lanes;
    Bell *bell;
    Shift *shift;
    const Skip *shift_skip;
    Readings *readings;
    Pace pace;
    Totals totals;
    Tray *tray; /* the caller's to set before a step */
    int64_t next_handover_at;
    bool handover_lacks_room;

    bool recovered; /* since it was made, or last failed */
    bool view_complete;
} Queue;

void queue_init(Queue *queue, Log *log, Bell *bell, Arrivals *arrivals);
void queue_clear(Queue *queue);

/* On failure, the error's code is an errno. */
bool queue_open(Queue *queue, const char *path, GError **error) MUST_CHECK;

/* Only when the last step said that it is not busy. */
void queue_close(Queue *queue);

/* While it is closed: drops what it knows of the disk, which another process may change. */
void queue_forget(Queue *queue);

/* Asks for a new look at request/, and with `thorough` at .work too. */
void queue_look(Queue *queue, bool thorough);

typedef struct {
    const Settings *settings; /* the same for as long as `shift` is not NULL */
    bool take_in;
    bool send;
    Skip *skip; /* comes before sending; the same until `skipped` */
} Orders;

typedef enum {
    ACTIVITY_NONE,
    ACTIVITY_LOOKING, /* a file is settling */
    ACTIVITY_PREPARING,
    ACTIVITY_SENDING,
} Activity;

typedef struct {
    bool busy;      /* step again at `due_at`, or when the bell rings, and do not close */
    int64_t due_at; /* or NEVER */
    Activity activity;
    bool has_backlog;
    bool answered;
    bool skipped;
    uint64_t answers;      /* in this shift */
    int64_t pending_since; /* on the real-time clock, or 0 if no outcome is awaited */
    Outcome failure;       /* that just ended a shift; the caller clears it */
} QueueState;

/* Does a little of all that is due. After a disk error, give no orders for a while. */
bool queue_step(Queue *queue, const Orders *orders, QueueState *state, GError **error) MUST_CHECK;
