/* Tells a thread that sleeps from one that is slow because the cores or the disk are busy. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

typedef struct {
    pid_t id;
    clockid_t clock;
    struct timespec used;
} ThreadProbe;

ThreadProbe thread_probe_self(void);

/* Whether the thread has not run since the call before, and waits for neither a core nor a disk.
 * False if the system does not tell. Any thread may ask, while that one lives. */
bool thread_probe_has_slept(ThreadProbe *probe);
