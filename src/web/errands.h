/* Runs blocking work for an event loop, on a few threads that exist only while there is work.
 * Every call belongs on the loop's thread, or comes after it has ended. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

typedef struct Errands Errands;

typedef void (*ErrandWork)(void *data);

/* Called once for each errand, on the loop. Unless `worked`, no thread came free in time. */
typedef void (*ErrandDone)(void *data, bool worked);

/* While all threads are busy, up to `most_waiting` errands wait for one. */
Errands *errands_new(struct event_base *loop, unsigned most_waiting);
void errands_add(Errands *errands, ErrandWork work, ErrandDone done, void *data);

/* Add no more from here on. Drops what waits, and runs the loop a moment for the rest. If that is
 * not enough, it returns false, and neither the loop nor anything that the work uses may be freed.
 */
bool errands_free(Errands *errands);
