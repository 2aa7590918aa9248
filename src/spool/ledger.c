#include "spool/ledger.h"

#include "util/buffer.h"
#include "util/locked.h"

enum {
    DEAD_WEIGHT_TOLERATED = 16 * 1024 * 1024,
};

typedef struct {
    uint64_t ordinal;
    const char *destination; /* interned */
    uint64_t offset;
} NotePlace;

struct Ledger {
    GMutex lock;
    GMutex syncing; /* the kernel tells only one of two callers that a sync failed */
    Journal *journal;
    GString *buffer;

    Backlog backlog;
    GHashTable *notes; /* from FileId to a set of NotePlace */
    State state;

    bool inherited; /* another process wrote it, and may have seen its sync fail */
    bool had_jobs;
    uint64_t length_when_rewritten;
};

static unsigned file_id_hash(const void *id)
{
    unsigned hash;
    memcpy(&hash, id, sizeof hash);
    return hash;
}

static gboolean same_file_id(const void *a, const void *b)
{
    return file_id_equal(a, b);
}

static unsigned note_place_hash(const void *pointer)
{
    const NotePlace *place = pointer;
    return (unsigned)place->ordinal ^ g_direct_hash(place->destination);
}

static gboolean note_place_equal(const void *a, const void *b)
{
    const NotePlace *first = a;
    const NotePlace *second = b;
    return first->ordinal == second->ordinal && first->destination == second->destination;
}

static gboolean note_is_filed(void *place, G_GNUC_UNUSED void *value, void *job)
{
    return ((NotePlace *)place)->ordinal <= ((Job *)job)->progress.messages;
}

static Entry *entry_of(Ledger *ledger, const Job *job)
{
    return backlog_find(&ledger->backlog, job->name, (uint32_t)job->generation);
}

static Entry *apply_job(Ledger *ledger, Job *job, uint64_t offset)
{
    Entry *entry = backlog_put(&ledger->backlog, job->name, (uint32_t)job->generation);
    if (entry->offset == 0)
        entry->request_digest = job->request_digest;
    entry->offset = offset;
    backlog_flag(&ledger->backlog, entry, job->filed ? ENTRY_FILED : 0,
                 job->filed ? 0 : ENTRY_FILED);
    ledger->had_jobs = true;

    GHashTable *notes = g_hash_table_lookup(ledger->notes, &job->id);
    if (notes && !job->filed)
        g_hash_table_foreach_remove(notes, note_is_filed, job);
    if (notes && (job->filed || g_hash_table_size(notes) == 0))
        g_hash_table_remove(ledger->notes, &job->id);
    return entry;
}

static void apply_job_event(Ledger *ledger, RecordType type, const Job *job)
{
    Entry *entry = entry_of(ledger, job);
    if (entry && type == RECORD_START)
        backlog_flag(&ledger->backlog, entry, ENTRY_STARTED, 0);
    if (entry && type == RECORD_DONE) {
        backlog_remove(&ledger->backlog, entry);
        g_hash_table_remove(ledger->notes, &job->id);
    }
}

static void apply_note(Ledger *ledger, const Note *note, uint64_t offset)
{
    GHashTable *notes = g_hash_table_lookup(ledger->notes, &note->file);
    if (!notes) {
        notes = g_hash_table_new_full(note_place_hash, note_place_equal, g_free, NULL);
        g_hash_table_insert(ledger->notes, g_memdup2(&note->file, sizeof note->file), notes);
    }
    NotePlace place = {note->ordinal, note->destination, offset};
    g_hash_table_add(notes, g_memdup2(&place, sizeof place));
}

static bool malformed(GError **error)
{
    return fail(error, ".smm/journal holds a record that this smm does not know; if a later "
                       "release wrote it, install that release again");
}

static bool apply_record(void *context, uint64_t offset, Record record, GError **error)
{
    Ledger *ledger = context;
    if (record.type == RECORD_STATE)
        return state_decode(record, &ledger->state) || malformed(error);

    ledger->inherited = true;
    if (record.type == RECORD_NOTE) {
        g_auto(Note) note = {0};
        if (!note_decode(record, &note))
            return malformed(error);
        apply_note(ledger, &note, offset);
        return true;
    }
    bool about_a_job = record.type >= RECORD_JOB && record.type <= RECORD_DONE;
    g_autoptr(Job) job = about_a_job ? job_decode(record) : NULL;
    if (!job)
        return malformed(error);
    if (record.type == RECORD_JOB)
        apply_job(ledger, job, offset);
    else
        apply_job_event(ledger, record.type, job);
    return true;
}

Ledger *ledger_open(const Folder *folder, GError **error)
{
    g_autoptr(Ledger) ledger = g_new0(Ledger, 1);
    g_mutex_init(&ledger->lock);
    g_mutex_init(&ledger->syncing);
    ledger->buffer = g_string_new(NULL);
    backlog_init(&ledger->backlog);
    ledger->notes = g_hash_table_new_full(file_id_hash, same_file_id, g_free,
                                          (GDestroyNotify)g_hash_table_unref);
    ledger->journal = journal_open(folder, apply_record, ledger, error);
    return ledger->journal ? g_steal_pointer(&ledger) : NULL;
}

void ledger_free(Ledger *ledger)
{
    g_clear_pointer(&ledger->journal, journal_free);
    string_free(ledger->buffer);
    backlog_clear(&ledger->backlog);
    g_hash_table_unref(ledger->notes);
    g_mutex_clear(&ledger->lock);
    g_mutex_clear(&ledger->syncing);
    g_free(ledger);
}

bool ledger_sync(Ledger *ledger, GError **error)
{
    g_autoptr(GMutexLocker) turn G_GNUC_UNUSED = g_mutex_locker_new(&ledger->syncing);
    g_mutex_lock(&ledger->lock);
    journal_flush(ledger->journal);
    JournalSync sync = journal_sync_begin(ledger->journal);
    g_mutex_unlock(&ledger->lock);
    journal_sync_run(&sync);
    LOCKED(ledger);
    return journal_sync_end(ledger->journal, sync, error);
}

/* Where the offset of each record that still counts is kept, jobs first. */
static GPtrArray *live_offsets(Ledger *ledger)
{
    GPtrArray *offsets = g_ptr_array_new();
    for (unsigned i = 0; i < ledger->backlog.entries->len; i++) {
        Entry *entry = g_ptr_array_index(ledger->backlog.entries, i);
        if (!(entry->flags & ENTRY_REMOVED))
            g_ptr_array_add(offsets, &entry->offset);
    }
    GHashTableIter files, places;
    void *notes, *place;
    g_hash_table_iter_init(&files, ledger->notes);
    while (g_hash_table_iter_next(&files, NULL, &notes)) {
        g_hash_table_iter_init(&places, notes);
        while (g_hash_table_iter_next(&places, &place, NULL))
            g_ptr_array_add(offsets, &((NotePlace *)place)->offset);
    }
    return offsets;
}

static void append_start(Ledger *ledger, Journal *journal, const Entry *entry)
{
    Record start =
        job_key_encode(RECORD_START, entry->name, entry->generation, NULL, ledger->buffer);
    journal_append(journal, start, false);
}

static void copy_starts(Ledger *ledger, Journal *draft)
{
    for (const GList *place = ledger->backlog.started.head; place; place = place->next)
        append_start(ledger, draft, place->data);
}

bool ledger_rewrite(Ledger *ledger, const Folder *folder, GError **error)
{
    g_autoptr(GMutexLocker) turn G_GNUC_UNUSED = g_mutex_locker_new(&ledger->syncing);
    LOCKED(ledger);
    g_autoptr(Journal) draft = journal_draft(folder, error);
    if (!draft)
        return false;
    journal_append(draft, state_encode(&ledger->state, ledger->buffer), false);

    /* A crash can leave notes that were written ahead of their job. */
    if (backlog_count(&ledger->backlog) == 0)
        g_hash_table_remove_all(ledger->notes);
    g_autoptr(GPtrArray) offsets = live_offsets(ledger);
    g_autofree uint64_t *new_offsets = g_new(uint64_t, offsets->len);
    for (unsigned i = 0; i < offsets->len; i++) {
        Record record;
        if (!journal_read(ledger->journal, *(uint64_t *)offsets->pdata[i], &record, error))
            return false;
        new_offsets[i] = journal_append(draft, record, false);
    }
    copy_starts(ledger, draft);
    if (!journal_install(draft, folder, error))
        return false;

    for (unsigned i = 0; i < offsets->len; i++)
        *(uint64_t *)offsets->pdata[i] = new_offsets[i];
    journal_free(ledger->journal);
    ledger->journal = g_steal_pointer(&draft);
    ledger->inherited = false;
    ledger->had_jobs = backlog_count(&ledger->backlog) > 0;
    ledger->length_when_rewritten = journal_length(ledger->journal);
    return journal_sync_end(ledger->journal, journal_sync_begin(ledger->journal), error);
}

bool ledger_wants_rewrite(Ledger *ledger)
{
    LOCKED(ledger);
    return !journal_is_sound(ledger->journal) || ledger->inherited ||
           (ledger->had_jobs && backlog_count(&ledger->backlog) == 0) ||
           journal_length(ledger->journal) >
               2 * ledger->length_when_rewritten + DEAD_WEIGHT_TOLERATED;
}

bool ledger_is_sound(Ledger *ledger)
{
    LOCKED(ledger);
    return journal_is_sound(ledger->journal);
}

void ledger_distrust(Ledger *ledger, int cause)
{
    LOCKED(ledger);
    journal_distrust(ledger->journal, cause);
}

bool ledger_is_in_place(Ledger *ledger, const Folder *folder)
{
    LOCKED(ledger);
    return journal_is_in_place(ledger->journal, folder);
}

Tally ledger_tally(Ledger *ledger)
{
    LOCKED(ledger);
    return (Tally){
        .unfiled = backlog_count(&ledger->backlog) - ledger->backlog.filed,
        .filed = ledger->backlog.filed,
        .has_notes = g_hash_table_size(ledger->notes) > 0,
        .damage = journal_damage(ledger->journal),
    };
}

static void append_state(Ledger *ledger)
{
    journal_append(ledger->journal, state_encode(&ledger->state, ledger->buffer), false);
}

void ledger_save(Ledger *ledger, Job *const *jobs, size_t count, const HistoryMark *history)
{
    ledger_checkpoint(ledger, jobs, count, history, (Totals){0});
}

static void append_jobs(Ledger *ledger, Job *const *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool is_new = !entry_of(ledger, jobs[i]);
        uint64_t offset =
            journal_append(ledger->journal, job_encode(jobs[i], ledger->buffer), true);
        Entry *entry = apply_job(ledger, jobs[i], offset);
        if (is_new)
            backlog_flag(&ledger->backlog, entry, ENTRY_STAGED, 0);
    }
    append_state(ledger);
}

void ledger_checkpoint(Ledger *ledger, Job *const *jobs, size_t count, const HistoryMark *history,
                       Totals filed)
{
    LOCKED(ledger);
    totals_add(&ledger->state.totals, filed);
    if (history)
        ledger->state.history = *history;
    append_jobs(ledger, jobs, count);
}

void ledger_admit(Ledger *ledger, Job *const *jobs, size_t count, uint64_t received)
{
    LOCKED(ledger);
    if (received)
        ledger->state.received = received;
    append_jobs(ledger, jobs, count);
}

void ledger_release(Ledger *ledger, const Job *job)
{
    LOCKED(ledger);
    Entry *entry = entry_of(ledger, job);
    if (entry)
        backlog_flag(&ledger->backlog, entry, 0, ENTRY_STAGED);
}

static void append_job_event(Ledger *ledger, RecordType type, const Job *job)
{
    LOCKED(ledger);
    Record record = job_key_encode(type, job->name, job->generation, &job->id, ledger->buffer);
    journal_append(ledger->journal, record, false);
    apply_job_event(ledger, type, job);
}

void ledger_start(Ledger *ledger, const Job *job)
{
    append_job_event(ledger, RECORD_START, job);
}

void ledger_forget(Ledger *ledger, const Job *job)
{
    append_job_event(ledger, RECORD_DONE, job);
}

bool ledger_rename(Ledger *ledger, Job *job, const char *name)
{
    LOCKED(ledger);
    Entry *old = entry_of(ledger, job);
    if (!old || (old->flags & ENTRY_CLAIMED) || backlog_newest(&ledger->backlog, name))
        return false;
    bool started = old->flags & ENTRY_STARTED;
    backlog_remove(&ledger->backlog, old);
    /* With no id, this leaves the job's notes alone. */
    Record done =
        job_key_encode(RECORD_DONE, job->name, job->generation, &(FileId){0}, ledger->buffer);
    journal_append(ledger->journal, done, true);

    g_free(job->name);
    job->name = g_strdup(name);
    job->generation = 0;
    Entry *entry = apply_job(
        ledger, job, journal_append(ledger->journal, job_encode(job, ledger->buffer), started));
    if (started) {
        backlog_flag(&ledger->backlog, entry, ENTRY_STARTED, 0);
        append_start(ledger, ledger->journal, entry);
    }
    return true;
}

static bool load(Ledger *ledger, const Entry *entry, Job **job, GError **error)
{
    *job = NULL;
    if (!entry)
        return true;
    Record record;
    if (!journal_read(ledger->journal, entry->offset, &record, error))
        return false;
    *job = record.type == RECORD_JOB ? job_decode(record) : NULL;
    return *job || malformed(error);
}

bool ledger_next(Ledger *ledger, Pass pass, Job **job, GError **error)
{
    LOCKED(ledger);
    return load(ledger, backlog_next(&ledger->backlog, pass), job, error);
}

bool ledger_find(Ledger *ledger, const char *name, uint64_t generation, Job **job, GError **error)
{
    LOCKED(ledger);
    return load(ledger, backlog_find(&ledger->backlog, name, (uint32_t)generation), job, error);
}

bool ledger_newest(Ledger *ledger, const char *name, Job **job, GError **error)
{
    LOCKED(ledger);
    return load(ledger, backlog_newest(&ledger->backlog, name), job, error);
}

void ledger_rewind(Ledger *ledger, Pass pass)
{
    LOCKED(ledger);
    backlog_rewind(&ledger->backlog, pass);
}

bool ledger_visit(Ledger *ledger, Pass pass, JobVisitor *visit, void *context, GError **error)
{
    ledger_rewind(ledger, pass);
    for (;;) {
        g_autoptr(Job) job = NULL;
        if (!ledger_next(ledger, pass, &job, error))
            return false;
        if (!job || !visit(context, job, error))
            return !job;
    }
}

bool ledger_has_flag(Ledger *ledger, const Job *job, EntryFlag flag)
{
    LOCKED(ledger);
    const Entry *entry = entry_of(ledger, job);
    return entry && (entry->flags & flag);
}

bool ledger_knows(Ledger *ledger, const char *name)
{
    LOCKED(ledger);
    return backlog_newest(&ledger->backlog, name) != NULL;
}

bool ledger_is_newest(Ledger *ledger, const Job *job)
{
    LOCKED(ledger);
    const Entry *entry = backlog_newest(&ledger->backlog, job->name);
    return entry && entry->generation == job->generation;
}

bool ledger_owns(Ledger *ledger, const char *name, const Stamp *request)
{
    LOCKED(ledger);
    const Entry *entry = backlog_newest(&ledger->backlog, name);
    return entry && entry->request_digest == stamp_digest(request);
}

void ledger_restamp(Ledger *ledger, const Job *job, const Stamp *request)
{
    LOCKED(ledger);
    Entry *entry = entry_of(ledger, job);
    if (entry)
        entry->request_digest = stamp_digest(request);
}

void ledger_note(Ledger *ledger, const Note *note)
{
    LOCKED(ledger);
    apply_note(ledger, note,
               journal_append_lazily(ledger->journal, note_encode(note, ledger->buffer)));
    buffer_recycle(&ledger->buffer);
}

void ledger_flush(Ledger *ledger)
{
    LOCKED(ledger);
    journal_flush(ledger->journal);
}

bool ledger_recall(Ledger *ledger, Note *note, GError **error)
{
    LOCKED(ledger);
    GHashTable *notes = g_hash_table_lookup(ledger->notes, &note->file);
    NotePlace wanted = {note->ordinal, note->destination, 0};
    const NotePlace *place = notes ? g_hash_table_lookup(notes, &wanted) : NULL;
    if (!place)
        return true;
    Record record;
    if (!journal_read(ledger->journal, place->offset, &record, error))
        return false;
    note_clear(note);
    return note_decode(record, note) || malformed(error);
}

State ledger_state(Ledger *ledger)
{
    LOCKED(ledger);
    return ledger->state;
}

void ledger_set_unexplained(Ledger *ledger, uint64_t count)
{
    LOCKED(ledger);
    ledger->state.unexplained = count;
    append_state(ledger);
}

uint64_t ledger_next_handover(Ledger *ledger)
{
    LOCKED(ledger);
    /* The ledger_admit() of the job that gets this number writes it. */
    return ++ledger->state.handovers;
}
