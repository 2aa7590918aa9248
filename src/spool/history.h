/* history/: a file for each day, with a line of JSON for each outcome. */
#pragma once

#include "spool/output.h"
#include "util/clock.h"

/* Starts zeroed. */
typedef struct {
    Output output;
    GString *line;
    int64_t second; /* that `time` shows */
    ClockText time;
} History;

/* False if no file is open, or the day has changed since. */
bool history_is_current(const History *history);

/* Opens today's file. What was added to the one before must have been checkpointed. */
bool history_open(History *history, Spool *spool, GError **error) MUST_CHECK;
void history_clear(History *history);

void history_add(History *history, const Job *job, const Message *message, const char *destination,
                 const Note *note);

/* Where the open file ends. */
HistoryMark history_mark(const History *history);

/* Removes the lines added since the last checkpoint, which are about to be added again. */
bool history_cut_back(Spool *spool, GError **error) MUST_CHECK;
