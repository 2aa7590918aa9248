/* history/: a file for each day, with a line of JSON for each outcome. report/chronicle.h
 * searches the bytes, so it relies on the time coming first and on there being no spaces. */
#pragma once

#include "spool/output.h"
#include "transform/plan.h"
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

/* A stretch of an output. The checksum tells it from what may stand there once scripts have
 * collected the file. */
typedef struct {
    uint64_t offset;
    uint64_t length; /* 0 if there is none */
    uint32_t checksum;
} Extent;

/* That of `text`, if it was the last thing written to `output`. `text` may be NULL. */
Extent extent_just_written(const Output *output, const GString *text);

typedef struct {
    const Job *job;
    const Copy *copy;
    const Note *note;
    Extent sent;
    Extent reply;
} HistoryEntry;

void history_add(History *history, const HistoryEntry *entry);

/* Where the open file ends. */
HistoryMark history_mark(const History *history);

/* Removes the lines added since the last checkpoint, which are about to be added again. */
bool history_cut_back(Spool *spool, GError **error) MUST_CHECK;
