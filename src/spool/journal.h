/* An append-only file of checksummed records; doc/spool.md gives the format. No locking. */
#pragma once

#include "spool/folder.h"
#include "util/text.h"

typedef struct Journal Journal;

typedef struct {
    unsigned type; /* below 0x80 */
    Span fields;
} Record;

typedef bool JournalVisitor(void *context, uint64_t offset, Record record, GError **error);

/* Opens the folder's journal and shows each whole record to `visit`. A missing one is empty. */
Journal *journal_open(const Folder *folder, JournalVisitor *visit, void *context, GError **error);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

/* An empty journal that journal_install() will put in the place of the present one. */
Journal *journal_draft(const Folder *folder, GError **error);
bool journal_install(Journal *draft, const Folder *folder, GError **error) MUST_CHECK;

/* Whether it is there, ends in a whole record, and has met no error. If not, it must be replaced
 * before anything more can become durable. */
bool journal_is_sound(const Journal *journal);

/* How many bytes at its end were not whole records when it was opened. */
uint64_t journal_damage(const Journal *journal);

/* Makes it unsound: a sync of the whole disk failed, and may have lost its unsynced records. */
void journal_distrust(Journal *journal, int cause);

/* Whether it is still the file that the folder holds. */
bool journal_is_in_place(const Journal *journal, const Folder *folder);

uint64_t journal_length(const Journal *journal);

/* Returns the record's offset. `with_next` makes it count only if the next one does. This cannot
 * fail: the record stays in memory until it is synced, and journal_sync_begin() tells of errors. */
uint64_t journal_append(Journal *journal, Record record, bool with_next);

/* The same, but the record is not written until another is, or until journal_flush(). */
uint64_t journal_append_lazily(Journal *journal, Record record);
void journal_flush(Journal *journal);

/* The record is good until the next call. For a damaged one, the error's code is EBADMSG. */
bool journal_read(Journal *journal, uint64_t offset, Record *record, GError **error) MUST_CHECK;

/* A sync in three steps, so that others can append during the slow one. */
typedef struct {
    int fd; /* -1 if there is nothing to do */
    uint64_t length;
    int failure;
} JournalSync;

JournalSync journal_sync_begin(const Journal *journal);
void journal_sync_run(JournalSync *sync);
bool journal_sync_end(Journal *journal, JournalSync sync, GError **error) MUST_CHECK;
