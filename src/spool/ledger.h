/* What the journal says: the jobs, the notes that are not filed yet, and the connection's state.
 * Any thread may call. A change other than a note is written at once, and is
 * durable after the next ledger_sync(), which is also where a failed write shows. */
#pragma once

#include "spool/backlog.h"
#include "spool/records.h"

typedef struct Ledger Ledger;

Ledger *ledger_open(const Folder *folder, GError **error);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

bool ledger_sync(Ledger *ledger, GError **error) MUST_CHECK;

/* Writes a new journal with only what still counts, and makes it durable. */
bool ledger_rewrite(Ledger *ledger, const Folder *folder, GError **error) MUST_CHECK;

/* Whether the journal failed, was left unfinished by another process, or is mostly dead weight. */
bool ledger_wants_rewrite(Ledger *ledger);
bool ledger_is_sound(Ledger *ledger);
void ledger_distrust(Ledger *ledger, int cause);
bool ledger_is_in_place(Ledger *ledger, const Folder *folder);

typedef struct {
    unsigned unfiled;
    unsigned filed;
    bool has_notes;
    uint64_t damage; /* as journal_damage() */
} Tally;

Tally ledger_tally(Ledger *ledger);

/* Adds jobs, all or none, together with the last number that they take from the tray unless that
 * is 0. They are not handed out for sending until ledger_release(). */
void ledger_admit(Ledger *ledger, Job *const *jobs, size_t count, uint64_t received);

/* Updates jobs, all or none, together with the history's mark unless that is NULL. */
void ledger_save(Ledger *ledger, Job *const *jobs, size_t count, const HistoryMark *history);

/* The same, and with them what was filed since the last time. */
void ledger_checkpoint(Ledger *ledger, Job *const *jobs, size_t count, const HistoryMark *history,
                       Totals filed);
void ledger_release(Ledger *ledger, const Job *job);

/* Puts the job ahead of those that have not started. */
void ledger_start(Ledger *ledger, const Job *job);
void ledger_forget(Ledger *ledger, const Job *job);

/* Refuses if the window has the job, or if a job has that name already. */
bool ledger_rename(Ledger *ledger, Job *job, const char *name);

/* These set `*job` to a copy of its own, or to NULL if there is none. */
bool ledger_next(Ledger *ledger, Pass pass, Job **job, GError **error) MUST_CHECK;
bool ledger_find(Ledger *ledger, const char *name, uint64_t generation, Job **job, GError **error)
    MUST_CHECK;
bool ledger_newest(Ledger *ledger, const char *name, Job **job, GError **error) MUST_CHECK;
void ledger_rewind(Ledger *ledger, Pass pass);

/* Shows `visit` each job of a pass from its start, until one fails. */
typedef bool JobVisitor(void *context, Job *job, GError **error);
bool ledger_visit(Ledger *ledger, Pass pass, JobVisitor *visit, void *context, GError **error)
    MUST_CHECK;

bool ledger_has_flag(Ledger *ledger, const Job *job, EntryFlag flag);
bool ledger_knows(Ledger *ledger, const char *name);
bool ledger_is_newest(Ledger *ledger, const Job *job);

/* Whether the newest job of this name has exactly this request file. */
bool ledger_owns(Ledger *ledger, const char *name, const Stamp *request);

/* Says, in memory only, that the request's stamp changed but its content did not. */
void ledger_restamp(Ledger *ledger, const Job *job, const Stamp *request);

/* Notes are written together, by the next flush, sync or other change. */
void ledger_note(Ledger *ledger, const Note *note);
void ledger_flush(Ledger *ledger);

/* Replaces `note` with the stored one of the same file, ordinal and destination, if any. */
bool ledger_recall(Ledger *ledger, Note *note, GError **error) MUST_CHECK;

State ledger_state(Ledger *ledger);
void ledger_set_unexplained(Ledger *ledger, uint64_t count);
uint64_t ledger_next_handover(Ledger *ledger);
