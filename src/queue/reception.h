/* Runs a connection's source: starts it, says when senders must wait, and times its polls. */
#pragma once

#include "queue/queue.h"
#include "queue/setback.h"
#include "source/door_keeper.h"

/* Starts zeroed, but for `keeper`. */
typedef struct {
    Waker keeper;
    Door *door;
    Setback setback; /* of starting or polling */
    char *problem;   /* of storing, or NULL */
    const char *pushback;
    int64_t due_at; /* of the next step, or 0 */

    bool polling;
    bool has_polled;
    bool wants_poll;
    int64_t polled_at; /* when the last good run began, on the real-time clock; 0 if unknown */
    int64_t poll_began_at;
    int64_t stock_due_at; /* for the source's `take_stock` */
    uint64_t stock_passed;

    /* A shift that sends nothing must withdraw what was lent. The caller clears this. */
    bool recall_is_due;
    uint64_t recalled_through;
} Reception;

typedef struct {
    const Settings *settings; /* the same until reception_stop() */
    bool once;                /* listen to nobody, and poll one time */
    bool may_receive;
    bool is_sending; /* or would be, if there were anything to send */
} ReceptionOrders;

/* Before and after each of the queue's steps. */
void reception_prepare(const Reception *reception, Queue *queue, const Settings *settings);

void reception_step(Reception *reception, Queue *queue, ReceptionOrders orders);

/* Makes a poll due, and a try after a failure. */
void reception_retry(Reception *reception);

/* Both wait until the source has stopped. The second forgets its troubles too. */
void reception_close_door(Reception *reception);
void reception_stop(Reception *reception);
