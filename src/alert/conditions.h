/* When each condition begins, and when it is over. */
#pragma once

#include "config/ini.h"
#include "report/facts.h"

/* What a condition must remember from one look to the next. Starts zeroed. */
typedef struct {
    int64_t since;
    uint64_t count;
    uint64_t count_before;
} Trail;

typedef enum {
    SIGN_UNCLEAR, /* leave things as they are */
    SIGN_PRESENT,
    SIGN_ANEW, /* worth an alert even if the last one has had no recovery */
    SIGN_GONE,
} Sign;

/* False if the folder could not be read, so that its figures mean nothing. */
bool conditions_can_see(const Facts *facts);

/* Appends to `detail` what to say if it is present: never a file's name. */
Sign condition_judge(Condition condition, const Facts *facts, const AlertSettings *settings,
                     Trail *trail, GString *detail);

/* Such as "Outage", or "Outage is over". */
const char *condition_headline(Condition condition, bool over);
