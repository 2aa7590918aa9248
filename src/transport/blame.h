/* The fields of a message that the ERR segments of its reply point at. */
#pragma once

#include "util/text.h"

typedef struct {
    char segment[4];
    unsigned occurrence; /* among the segments of that name, from 1 */
    unsigned field;      /* as hl7_field() counts; 0 for the whole segment */
    bool is_error;       /* not just a warning or information */
} Blame;

/* An array of Blame, perhaps empty. `reply` has segments that end in CR. */
GArray *blame_find(Span reply);
