/* Decides which rows of a sheaf are sent, and stores them with all that must be remembered. */
#pragma once

#include "source/sql/sheaf.h"

/* What it means if a wanted row is missing. */
typedef enum {
    GONE_IGNORE,
    GONE_DELETE_IF_SENT, /* it may only fail the Filter, and then its key is not for the target */
    GONE_DELETE,
} Gone;

typedef struct {
    const char *key;
    Gone gone;
    int64_t failed_since; /* for REASON_AGAIN and REASON_RETRY */
    bool is_left;         /* a result: it is a delete, and waits for that turn */
} Wanted;

typedef enum {
    REASON_CHANGED, /* leave out what has been sent */
    REASON_COPY,
    REASON_BEFORE_COPY, /* only deletes, as the copy will bring the rest */
    REASON_AGAIN,       /* it was put off, or lost on its way */
    REASON_RETRY,       /* it was rejected */
} Reason;

/* Stores the position too. `wanted` has one for each row, or is NULL for a copy. */
bool batch_send(TableRun *table, const Sheaf *sheaf, Wanted *wanted, Reason reason, Turn turn,
                GError **error) MUST_CHECK;

/* Reads these rows as they are now, and sends them in as many batches as it takes. */
bool batch_send_wanted(TableRun *table, GArray *wanted, Reason reason, Turn turn, GError **error)
    MUST_CHECK;

/* Reads `run->version`. */
bool batch_recall_version(Run *run, GError **error) MUST_CHECK;
