/* Every time and duration in smm is an int64_t of microseconds. */
#pragma once

#include <stdint.h>

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* Local time with its zone, as 2027-01-31T14:05:09-05:00. */
typedef struct {
    char text[32];
} ClockText;

ClockText clock_text(int64_t real_time);
