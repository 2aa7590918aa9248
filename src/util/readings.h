/* Figures that a source or transport has for the operator, such as a queue's depth or when a table
 * was last read. They hold no secret or patient data. Any thread may call; NULL ignores all. */
#pragma once

#include "util/waker.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    READING_COUNT,
    READING_TIME, /* on the real-time clock; 0 for never */
    READING_DURATION,
} ReadingKind;

/* It becomes the gauge smm_TOPIC_NAME, so a name has no unit and does not end in _total or _count.
 * A topic has at most 16 names. */
typedef struct {
    const char *topic;   /* a constant word, such as "table" or "queue" */
    const char *subject; /* which one */
    const char *name;    /* a constant in lower case, such as "last_transfer" */
    ReadingKind kind;
    int64_t value;
} Reading;

typedef struct Readings Readings;

Readings *readings_new(void);
void readings_free(Readings *readings);

/* Adds it, or replaces the one of that topic, subject and name. */
void readings_set(Readings *readings, Reading reading);
void readings_forget_all(Readings *readings);

/* Of Reading, in the order in which they were first set. Their strings are interned. */
GArray *readings_list(Readings *readings);

/* Whether they have changed since they were last listed. The waker hears when they do. */
bool readings_are_new(Readings *readings);
void readings_set_waker(Readings *readings, Waker waker);
