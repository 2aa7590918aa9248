/* The one thread on which all listeners run. It exists only while somebody holds it, and never
 * touches a disk. */
#pragma once

#include "util/error.h"

#include <event2/event.h>

bool loop_hold(GError **error) MUST_CHECK;
void loop_release(void);

/* The rest is for those who hold it. Only its own thread may use the base. */
struct event_base *loop_base(void);

typedef void (*LoopTask)(void *data);

/* Has the loop run a task soon. Tasks run in the order of these calls, from any thread. */
void loop_post(LoopTask task, void *data);

/* The same, and waits until it has. Not from the loop's own thread. */
void loop_run(LoopTask task, void *data);
