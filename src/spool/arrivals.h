/* What the watcher has seen happen to the files in request/. These are hints: they can make a file
 * go sooner or wait longer, but the listing is the truth. Any thread may call; none touches a disk.
 */
#pragma once

#include <stdbool.h>

typedef enum {
    ARRIVAL_UNKNOWN, /* also for a file that was created, closed or removed */
    ARRIVAL_RENAMED_IN,
    ARRIVAL_WRITING,
} Arrival;

typedef struct Arrivals Arrivals;

Arrivals *arrivals_new(void);
void arrivals_free(Arrivals *arrivals);

/* Records the latest event for `name`. */
void arrivals_note(Arrivals *arrivals, const char *name, Arrival arrival);

/* For when events were lost. */
void arrivals_forget_all(Arrivals *arrivals);

Arrival arrivals_look_up(Arrivals *arrivals, const char *name);
