/* Rows that must be sent again: there is a note for each, until it has been accepted. */
#pragma once

#include "source/sql/run.h"

/* These numbers are stored. */
typedef enum {
    FAILURE_NONE = 0,
    FAILURE_PUT_OFF = 1,
    FAILURE_REJECTED = 2,
    FAILURE_ON_ITS_WAY = 3,
} FailureState;

typedef struct {
    FailureState state;
    bool deletes;
    int64_t since; /* its first rejection, or 0 */
    int64_t latest;
} Failure;

void failure_note(Notes *notes, const char *table, const char *key, Failure failure);

/* What is kept beside a batch, to know which rows its outcomes are of. */
GString *manifest_new(bool holds_failures);
void manifest_add(GString *manifest, const char *key, bool deletes);

/* Brings the notes up to date with the outcomes that have come home. */
bool failures_collect(Door *door, const char *table, GError **error) MUST_CHECK;

/* Sends those that are due, as they are now. */
bool failures_retry(TableRun *table, Turn turn, GError **error) MUST_CHECK;

/* How many rows are rejected, and how long the oldest batch has waited for its outcome. */
bool failures_publish(Door *door, const char *table, GError **error) MUST_CHECK;
