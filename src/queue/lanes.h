/* The threads that send, and the sessions that they leave warm for the next. */
#pragma once

#include "queue/repeats.h"
#include "queue/trace.h"
#include "queue/window.h"
#include "spool/notice.h"

typedef struct Lanes Lanes;

/* `bell` is rung when the last lane leaves. */
Lanes *lanes_new(Log *log, Bell *bell, Readings *readings);

/* No lane may be running. */
void lanes_free(Lanes *lanes);

/* Takes over the trace, which may be NULL. No lane may be running. */
void lanes_set_trace(Lanes *lanes, Trace *trace);

/* Its settings may change only while no lane is running. */
Repeats *lanes_repeats(Lanes *lanes);

/* Starts a lane, which starts more as it needs them. None may be running. */
bool lanes_start(Lanes *lanes, Window *window, GError **error) MUST_CHECK;

/* Starts one more beside those that are running, if the process can afford it. */
void lanes_add(Lanes *lanes);
bool lanes_are_running(Lanes *lanes);

/* Has the outcomes of pending deliveries collected, if there are any. The bell is rung when that
 * ends. Wherever no lane may be running, this may not either. */
bool lanes_collect(Lanes *lanes, Window *window, GError **error) MUST_CHECK;
bool lanes_are_collecting(Lanes *lanes);
void lanes_stop_collecting(Lanes *lanes);

/* See Transport.attach. Detaching closes the sessions too. */
bool lanes_attach(Lanes *lanes, const Destination *destination, Waker summons, GError **error)
    MUST_CHECK;
void lanes_rest(Lanes *lanes);
void lanes_detach(Lanes *lanes);

ReplyTimes lanes_reply_times(Lanes *lanes);

/* Has the transports give up what is in flight. */
void lanes_cancel(Lanes *lanes);

/* No lane may be running for these. A session must be closed before its settings are freed. */
void lanes_close_sessions(Lanes *lanes);

/* Closes the sessions unless the process can afford to keep them. Returns whether any is kept. */
bool lanes_keep_warm(Lanes *lanes);
