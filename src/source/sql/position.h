/* How far one table has been read, which is stored with each batch of its rows. */
#pragma once

#include "source/sql/notes.h"
#include "source/sql/options.h"

/* These numbers are stored. */
typedef enum {
    STAGE_NEW = 0,      /* a copy is to begin */
    STAGE_COPYING = 1,  /* rows after `after` are still to be sent */
    STAGE_SWEEPING = 2, /* rows after `after` that fail the Filter are still to be deleted */
    STAGE_FOLLOWING = 3,
} Stage;

/* Strings are never NULL, and those of values are as key.h writes them. */
typedef struct {
    const char *value; /* a changed column above this is within Overlap; empty if any is */
    const char *next;  /* for a counter: what it will be, once Overlap has passed since... */
    int64_t next_seen_at;
} Floor;

typedef struct {
    const SourceTable *table;
    int64_t stage;
    const char *after;
    const char *since; /* limits the copy */
    Floor *floors;     /* for the table, and each child */

    const char *method;      /* a digest of how rows are told apart and changes found */
    const char *selection;   /* of the Filter and Columns that the target is in line with */
    const char *reported;    /* of those last reported as different */
    int64_t sent_all;        /* rows went without a Filter, so there is no note of which */
    int64_t sent_unrecorded; /* rows went before smm_versions knew the table */
    int64_t must_sweep;
    int64_t salt; /* of the hashes for Only Changed Columns; 0 while they are not kept up */

    int64_t rows;
    int64_t batches;
    int64_t transferred_at;

    char *stored;
    Arena arena;
} TablePosition;

/* One that is unknown, or was reached by another method, is STAGE_NEW. Clear it in any case. */
bool position_read(TablePosition *position, Tray *tray, const SourceTable *table, GError **error)
    MUST_CHECK;
void position_clear(TablePosition *position);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TablePosition, position_clear)

/* Adds it, if it has changed. */
void position_note(TablePosition *position, Notes *notes);

/* Has all rows copied afresh, and those that fail the Filter deleted. */
void position_restart(TablePosition *position);

const char *position_keep(TablePosition *position, const char *text);

/* If Filter or Columns has changed since the last copy: a sentence with the command to mend that.
 * Otherwise NULL. */
char *position_warning(const TablePosition *position, const char *folder);

/* Those of all the folder's tables, found without changing any file. */
GPtrArray *position_peek_at_warnings(const SqlOptions *options, const char *folder);

/* Whether the warning is new. After this it no longer is. */
bool position_take_news(TablePosition *position);

void position_publish(const TablePosition *position, Readings *readings);
