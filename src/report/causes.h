/* Rejections and warnings, grouped by what caused them. Reads as trace.h does. */
#pragma once

#include "report/trace.h"

typedef struct {
    Fate fate;   /* FATE_ACCEPTED for a warning */
    char *words; /* "PID-7: birth date is missing", without the values that vary */
    uint64_t messages;
    Hit *example; /* the newest */
} Cause;

typedef struct {
    GPtrArray *causes; /* rejections before warnings, the most common first */
    uint64_t rejected; /* messages; one may count under several causes */
    uint64_t warned;
    char *trouble; /* the first thing that could not be read, or NULL */
} Causes;

/* `connections` are paths, and end with NULL. Never returns NULL. */
Causes *causes_count(const char *const *connections, Period period);
void causes_free(Causes *causes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Causes, causes_free)
