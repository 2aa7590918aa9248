/* One run of `Source: SQL`, as its parts see it. Every function here and in those parts that
 * returns false has set an error with a Verdict for its code: VERDICT_NONE if the run only has to
 * make way, and should go on as soon as the door is open. */
#pragma once

#include "source/sql/clock.h"
#include "source/sql/layout.h"
#include "source/sql/position.h"
#include "source/sql/seen.h"

typedef struct {
    Door *door;
    const SqlOptions *options;
    Db *db;
    DbClock clock;   /* when the run began */
    int64_t version; /* the last that was given */
    bool is_by_hand;
} Run;

/* One table's share of it. */
typedef struct {
    Run *run;
    const SourceTable *options;
    Layout layout;
    TablePosition position;
    Seen *seen;       /* NULL with an Audit Table */
    bool is_two_way;  /* a `Type: SQL` writes to it */
    bool sends_again; /* a copy is under way, of rows that were sent before */
    bool has_deletes; /* which wait until the tables after it have had theirs */
    Notes notes;      /* to be stored with its next batch */
} TableRun;

/* Stores the notes and the position. `consignment` may be NULL. */
bool table_store(TableRun *table, const Consignment *consignment, GError **error) MUST_CHECK;

/* Waits a little for the door to open, and lowers `*rows` to what a batch may hold. */
bool run_wait_for_room(Run *run, size_t *rows, GError **error) MUST_CHECK;

/* Each table has two turns in a run: parents first, and then children first. */
typedef enum {
    TURN_UPSERTS,
    TURN_DELETES,
} Turn;
