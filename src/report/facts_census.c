#include "report/facts_census.h"

#include "queue/control.h"
#include "report/chronicle.h"
#include "report/strays.h"
#include "spool/backup.h"
#include "spool/held.h"
#include "spool/readiness.h"
#include "tray/database.h"
#include "tray/peek.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LONGEST_REST (15 * SECOND)

enum {
    LISTED_AT_ONCE = 32 * 1024,
    FURTHEST_OVERTAKING = 20000, /* more messages than a window holds */

    /* Beyond either, a census may take only one part in TIME_SHARE of the time. */
    LARGE_JOURNAL = 256 * 1024,
    MANY_FILES = 500,
    TIME_SHARE = 40,
};

/* Where messages end depends on neither the charset nor the limit. */
static const ReadOptions counting = {
    .charset = "UTF-8", .max_message_size = (size_t)64 * 1024, .file_name = ""};

typedef struct {
    uint64_t key;
    uint64_t messages;
    uint64_t taken; /* of those, by an earlier job of the same name */
} Count;

typedef struct {
    Census *census;
    const Census *earlier;
    Spool spool;
    bool served;
    const Facts *facts;
    Held held;
    Job *oldest;
    int64_t time_counting;
} Round;

static void held_fact_clear(void *fact)
{
    g_free(((HeldFact *)fact)->name);
    g_free(((HeldFact *)fact)->reason);
}

Census *census_new(void)
{
    Census *census = g_atomic_rc_box_new0(Census);
    census->held = g_array_new(false, false, sizeof(HeldFact));
    g_array_set_clear_func(census->held, held_fact_clear);
    census->rejected_files = g_ptr_array_new_with_free_func(g_free);
    return census;
}

Census *census_ref(Census *census)
{
    return g_atomic_rc_box_acquire(census);
}

static void census_clear(void *data)
{
    Census *census = data;
    g_array_unref(census->held);
    g_ptr_array_unref(census->rejected_files);
    g_clear_pointer(&census->counts, g_hash_table_unref);
    g_clear_error(&census->error);
}

void census_unref(Census *census)
{
    g_atomic_rc_box_release_full(census, census_clear);
}

static bool recall(const Round *round, Count *count)
{
    GHashTable *counts = round->earlier ? round->earlier->counts : NULL;
    const Count *known = counts ? g_hash_table_lookup(counts, count) : NULL;
    if (known)
        *count = *known;
    return known != NULL;
}

static void remember(Census *census, const Count *count)
{
    if (!census->counts)
        census->counts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_hash_table_add(census->counts, g_memdup2(count, sizeof *count));
}

static uint64_t count_messages(Round *round, const Format *format, int fd, Position from)
{
    round->time_counting -= g_get_monotonic_time();
    g_autoptr(Reader) reader = format->open(fd, from, &counting);
    uint64_t count = 0;
    for (Message *message; format->next(reader, &message, NULL) && message; count++)
        message_free(message);
    round->time_counting += g_get_monotonic_time();
    return count;
}

static void add_waiting(Census *census, uint64_t messages, int64_t since)
{
    census->waiting += messages;
    census->waiting_files++;
    if (!census->oldest_waiting_at || since < census->oldest_waiting_at)
        census->oldest_waiting_at = since;
}

/* The backup may not be in place yet, or someone may have removed it. */
static int open_messages(Spool *spool, const Job *job)
{
    int fd = -1;
    if (folder_open_place(&spool->folder, PLACE_BACKUP, NULL) &&
        backup_open(spool, job, &fd, NULL) && fd >= 0)
        return fd;
    return fs_open(spool_place(spool, PLACE_REQUEST), job->name, O_RDONLY);
}

static uint64_t total_of(Round *round, const Job *job)
{
    Count count = {.key = job->request_digest};
    if (!recall(round, &count)) {
        AUTO_CLOSE int fd = open_messages(&round->spool, job);
        if (fd < 0)
            return job->progress.messages;
        count.messages =
            job->progress.messages + count_messages(round, job->format, fd, job->progress.next);
    }
    remember(round->census, &count);
    return MAX(count.messages, job->progress.messages);
}

/* Outcomes since the job's last checkpoint. Those of a message that is split among destinations
 * count only from the next one. */
static Totals answers_to(Ledger *ledger, const Job *job, uint64_t total)
{
    Totals answers = {0};
    if (!ledger_has_flag(ledger, job, ENTRY_STARTED))
        return answers;
    const char *destination = g_intern_static_string("");
    uint64_t last = job->progress.messages;
    for (uint64_t ordinal = last + 1; ordinal <= MIN(total, last + FURTHEST_OVERTAKING);
         ordinal++) {
        g_auto(Note) note = {.file = job->id, .ordinal = ordinal, .destination = destination};
        if (!ledger_recall(ledger, &note, NULL) || !verdict_is_final(note.outcome.verdict))
            continue;
        bool accepted = note.outcome.verdict == VERDICT_ACCEPTED;
        totals_add(&answers, (Totals){accepted, !accepted, accepted ? note.time : 0});
        last = ordinal;
    }
    return answers;
}

static bool count_job(void *context, Job *job, G_GNUC_UNUSED GError **error)
{
    Round *round = context;
    if (job->filed)
        return true;
    uint64_t total = total_of(round, job);
    Totals answers = answers_to(round->spool.ledger, job, total);
    totals_add(&round->census->totals, answers);
    uint64_t left = total - job->progress.messages - answers.accepted - answers.rejected;
    if (left == 0)
        return true;
    add_waiting(round->census, left, job->taken_at);
    if (job->taken_at == round->census->oldest_waiting_at) {
        g_clear_pointer(&round->oldest, job_unref);
        round->oldest = job_ref(job);
    }
    return true;
}

/* Whoever serves the folder empties its tray at once. */
static void count_tray(Round *round)
{
    Stamp tray;
    if (round->served || !stamp_at(round->spool.folder.fd, TRAY_PATH, &tray))
        return;
    uint64_t count = tray_peek(round->facts->path, ledger_state(round->spool.ledger).received);
    if (count > 0)
        add_waiting(round->census, count, tray.modified / 1000);
}

static bool count_jobs(Round *round, GError **error)
{
    Spool *spool = &round->spool;
    if (spool_place(spool, PLACE_STATE) < 0)
        return true;
    spool->ledger = ledger_open(&spool->folder, error);
    if (!spool->ledger)
        return false;
    round->census->totals = ledger_state(spool->ledger).totals;
    count_tray(round);
    return ledger_visit(spool->ledger, PASS_ALL, count_job, round, error);
}

/* With nobody to keep the list up to date, it says nothing of a file that has changed since. */
static const char *listed_reason(Round *round, const char *name, const Stamp *stamp)
{
    const char *reason = held_reason(&round->held, &round->spool, name);
    return round->served || stamp->changed <= round->held.written ? reason : NULL;
}

static uint64_t count_taken(Spool *spool, const char *name, int fd, uint64_t messages)
{
    g_autoptr(Job) job = NULL;
    Likeness likeness;
    if (!spool->ledger || !ledger_newest(spool->ledger, name, &job, NULL) || !job ||
        !folder_open_place(&spool->folder, PLACE_BACKUP, NULL) ||
        !backup_compare(spool, job, fd, &likeness, NULL))
        return 0;
    Progress sequel = {0};
    if (likeness == LIKENESS_EXTENDED &&
        backup_find_sequel(spool, job, fd, &counting, &sequel, NULL))
        return sequel.messages;
    return likeness == LIKENESS_SAME ? messages : 0;
}

/* For a file that has no job. Fails with the reason for which it would be held. */
static bool count_request(Round *round, const char *name, const Stamp *stamp, GError **why)
{
    const char *objection = readiness_objection(name, stamp);
    if (objection)
        return fail(why, "%s", objection);
    const Format *format = round->facts->format;
    Count count = {.key = stamp_digest(stamp) ^ g_str_hash(format->name)};
    if (!recall(round, &count)) {
        AUTO_CLOSE int fd = fs_open(spool_place(&round->spool, PLACE_REQUEST), name, O_RDONLY);
        if (fd < 0)
            return errno == ENOENT || fail_errno(why, "it cannot be read");
        Survey survey = format->survey(fd, &counting, why);
        if (survey != SURVEY_PLAIN && survey != SURVEY_COMPLETE)
            return false;
        count.messages = count_messages(round, format, fd, 0);
        count.taken = count_taken(&round->spool, name, fd, count.messages);
    }
    remember(round->census, &count);
    if (count.messages > count.taken)
        add_waiting(round->census, count.messages - count.taken, stamp->changed / 1000);
    return true;
}

static void look_at(Round *round, const char *name)
{
    Census *census = round->census;
    Ledger *ledger = round->spool.ledger;
    if (control_can_resend(name))
        g_ptr_array_add(census->rejected_files, g_strdup(name));
    Stamp stamp;
    if (name_is_ignored(name) || !stamp_at(spool_place(&round->spool, PLACE_REQUEST), name, &stamp))
        return;

    if (round->facts->is_inbox) {
        if (census->inbox_files++ == 0 || stamp.changed / 1000 < census->oldest_in_inbox_at)
            census->oldest_in_inbox_at = stamp.changed / 1000;
        return;
    }
    g_autoptr(GError) why = NULL;
    const char *reason = listed_reason(round, name, &stamp);
    if (ledger && ledger_owns(ledger, name, &stamp)) {
        /* It may have lain here long before it was taken in. */
        if (round->oldest && g_str_equal(name, round->oldest->name))
            census->oldest_waiting_at = MIN(census->oldest_waiting_at, stamp.changed / 1000);
    } else if (!reason && !count_request(round, name, &stamp, &why) && !round->served) {
        reason = why->message;
    }
    if (reason) {
        HeldFact fact = {g_strdup(name), text_printable(reason), stamp.changed / 1000};
        g_array_append_val(census->held, fact);
    }
}

static bool look_at_requests(Round *round, GError **error)
{
    const Folder *folder = &round->spool.folder;
    if (folder->places[PLACE_REQUEST] < 0)
        return true;
    /* readdir() would add five system calls to each of a thousand connections. */
    _Alignas(struct dirent64) char entries[LISTED_AT_ONCE];
    ssize_t length;
    while ((length = getdents64(folder->places[PLACE_REQUEST], entries, sizeof entries)) > 0) {
        for (const char *next = entries; next < entries + length;) {
            const struct dirent64 *entry = (const void *)next;
            look_at(round, entry->d_name);
            next += entry->d_reclen;
        }
    }
    return length == 0 || fail_errno(error, "cannot list %s/", folder->names[PLACE_REQUEST]);
}

/* Held files are named from request/. */
static void hold_stray(void *context, const char *name, const char *reason)
{
    Round *round = context;
    Stamp stamp;
    if (!stamp_at(round->spool.folder.fd, name, &stamp))
        return;
    HeldFact fact = {g_strconcat("../", name, NULL), g_strdup(reason), stamp.changed / 1000};
    g_array_append_val(round->census->held, fact);
}

/* Both a HeldFact and an element of `rejected_files` start with a name. */
static bool is_costly(const Round *round)
{
    Stamp journal;
    return round->census->waiting_files + round->census->inbox_files > MANY_FILES ||
           (round->census->waiting_files > 0 &&
            stamp_at(spool_place(&round->spool, PLACE_STATE), "journal", &journal) &&
            journal.size > LARGE_JOURNAL);
}

Census *census_take(Folder *folder, const Facts *facts, const Census *earlier)
{
    int64_t start = g_get_monotonic_time();
    Census *census = census_new();
    GError **error = &census->error;
    if (!chronicle_open_place(folder, PLACE_STATE, error) ||
        !chronicle_open_place(folder, PLACE_REQUEST, error))
        return census;

    Round round = {census, earlier, {.folder = *folder}, .served = facts->served, .facts = facts};
    if (count_jobs(&round, error) && look_at_requests(&round, error) && round.served &&
        is_costly(&round)) {
        int64_t now = g_get_monotonic_time();
        census->good_until =
            now + MIN((now - start - round.time_counting) * TIME_SHARE, LONGEST_REST);
    }
    strays_visit(folder->fd, hold_stray, &round);
    g_array_sort(census->held, text_compare_pointed_to);
    g_ptr_array_sort(census->rejected_files, text_compare_pointed_to);

    *folder = round.spool.folder;
    g_clear_pointer(&round.spool.ledger, ledger_free);
    held_clear(&round.held);
    g_clear_pointer(&round.oldest, job_unref);
    return census;
}
