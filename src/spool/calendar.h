/* .smm/pruned: what pruning remembers from round to round, so that a clock which leaps years ahead
 * does not make every file look old. */
#pragma once

#include "spool/spool.h"

/* Times are on the real-time clock. All is 0 before the first round. */
typedef struct {
    int64_t round_at;
    int64_t leapt_at;
    int64_t doubted; /* time that the clock shows to have passed, but that smm did not see pass */
    int64_t files_seen;
} Calendar;

/* PLACE_STATE must be open. A calendar that cannot be written only delays pruning. */
Calendar calendar_read(const Spool *spool);
void calendar_write(const Calendar *calendar, const Spool *spool);

/* Moves on to a round at `now`. Returns the time before which a file is surely older than `keep`.
 */
int64_t calendar_advance(Calendar *calendar, int64_t now, int64_t keep, Log *log);
