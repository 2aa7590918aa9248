#include "spool/retire.h"

#include "spool/backup.h"
#include "spool/shredder.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

typedef enum {
    FATE_FORGET, /* the request is gone, or is no longer this job's */
    FATE_STAY,
    FATE_REMOVE,
    FATE_REMOVED,
    FATE_FAILED,
} Fate;

static Name free_name(const Spool *spool, const char *request, Naming naming)
{
    int folder = spool_place(spool, PLACE_REQUEST);
    return name_numbered(request, naming, name_free_number(request, naming, 0, &folder, 1));
}

static bool reveal(Spool *spool, const char *staged, Name name)
{
    spool_changed(spool, PLACE_REQUEST);
    spool_changed(spool, PLACE_REQUEST_STAGE);
    return fs_rename(spool_place(spool, PLACE_REQUEST_STAGE), staged,
                     spool_place(spool, PLACE_REQUEST), name.text);
}

/* Reasons that have the name already are about a rejected file that is no longer there. They are
 * synced, or a power cut could show the rejected file without them. */
static bool reveal_reasons(Spool *spool, Name staged, Name rejected, GError **error)
{
    g_autofree char *name = g_strconcat(rejected.text, REASON, NULL);
    int requests = spool_place(spool, PLACE_REQUEST);
    bool renamed =
        renameat(spool_place(spool, PLACE_REQUEST_STAGE), staged.text, requests, name) == 0;
    return ((renamed || errno == ENOENT) && fs_sync(requests)) ||
           fail_errno(error, "cannot create %s", name);
}

bool retire_show_draft(Spool *spool, const Job *job, uint64_t number, GError **error)
{
    Name draft = staged_draft_name(job, number);
    Stamp stamp;
    if (!stamp_at(spool_place(spool, PLACE_REQUEST_STAGE), draft.text, &stamp))
        return errno == ENOENT || fail_errno(error, "cannot read .smm/%s", draft.text);
    bool has_comments = job->format->has_comments;
    Name name = free_name(spool, job->name, has_comments ? NAMING_REJECTED : NAMING_REJECTED_BARE);
    if (!has_comments && !reveal_reasons(spool, staged_reasons_name(job, number), name, error))
        return false;
    if (!reveal(spool, draft.text, name))
        return fail_errno(error, "cannot create %s", name.text);
    log_line(spool->log, "what was rejected from %s is in %s, with the reasons%s", job->name,
             name.text, has_comments ? "" : " beside it");
    return true;
}

bool retire_give_back(Spool *spool, const char *staged, const char *name, GError **error)
{
    return reveal(spool, staged, free_name(spool, name, NAMING_OUTPUT)) ||
           fail_errno(error, "cannot put %s back", name);
}

static bool is_being_written(const Spool *spool, int fd)
{
    return spool->folder.requests_are_local && fs_find_writer(fd) == WRITER_PRESENT;
}

/* `unchanged` is what the stamp says, which is all there is to go by without a backup. */
static Fate judge_content(Spool *spool, const Job *job, int fd, bool unchanged, GError **error)
{
    Likeness likeness;
    if (!backup_compare(spool, job, fd, &likeness, error))
        return FATE_FAILED;
    if (likeness == LIKENESS_SAME || (likeness == LIKENESS_NO_BACKUP && unchanged))
        return FATE_REMOVE;
    return likeness == LIKENESS_EXTENDED ? FATE_STAY : FATE_FORGET;
}

/* State 8. No one can open the file now, so if no one has it open the comparison is final. */
static Fate finish_leaving(Spool *spool, const Job *job, int fd, bool unchanged, GError **error)
{
    Name done = staged_name(job, STAGED_DONE);
    spool_changed(spool, PLACE_REQUEST);
    spool_changed(spool, PLACE_REQUEST_STAGE);
    Fate fate =
        is_being_written(spool, fd) ? FATE_STAY : judge_content(spool, job, fd, unchanged, error);
    if (fate == FATE_FAILED)
        return fate;
    if (fate != FATE_REMOVE)
        return retire_give_back(spool, done.text, job->name, error) ? fate : FATE_FAILED;
    if (fs_remove(spool_place(spool, PLACE_REQUEST_STAGE), done.text))
        return FATE_REMOVED;
    fail_errno(error, "cannot remove %s", job->name);
    return FATE_FAILED;
}

static Fate explain_errno(Spool *spool, Held *held, const Job *job, GError **error)
{
    if (errno == ENOENT || errno == ELOOP || errno == EINVAL)
        return FATE_FORGET;
    if (errno != EACCES && errno != EPERM && errno != EROFS && errno != EBUSY) {
        fail_errno(error, "cannot remove %s", job->name);
        return FATE_FAILED;
    }
    g_autofree char *reason = g_strdup_printf(
        "it was sent, but cannot be removed (%s); it will not be sent again", g_strerror(errno));
    held_add(held, spool, job->name, reason, NULL);
    return FATE_STAY;
}

/* Looks before renaming, so that someone else's new file does not vanish for a moment. */
static Fate judge_in_place(Spool *spool, Held *held, const Job *job, int fd, bool unchanged,
                           GError **error)
{
    Fate fate = unchanged ? FATE_REMOVE : judge_content(spool, job, fd, false, error);
    if (fate != FATE_REMOVE || !is_being_written(spool, fd))
        return fate;
    held_add(held, spool, job->name, "it was sent, but a program has it open for writing", NULL);
    return FATE_STAY;
}

static Fate remove_request(Spool *spool, Held *held, const Job *job, bool leftover,
                           bool one_of_many, GError **error)
{
    int folder = spool_place(spool, PLACE_REQUEST);
    int stage = spool_place(spool, PLACE_REQUEST_STAGE);
    Name done = staged_name(job, STAGED_DONE);
    AUTO_CLOSE int fd = fs_open(folder, job->name, O_RDONLY);
    Stamp stamp;
    if (fd < 0 || !stamp_fd(fd, &stamp))
        return explain_errno(spool, held, job, error);

    /* A leftover's request may have been removed already, and this one dropped on purpose. */
    bool unchanged = ledger_owns(spool->ledger, job->name, &stamp);
    if (leftover && !unchanged && stamp.born != job->request_born && stamp.size == job->size)
        return FATE_FORGET;
    Fate fate = judge_in_place(spool, held, job, fd, unchanged, error);
    if (fate != FATE_REMOVE)
        return fate;
    ledger_restamp(spool->ledger, job, &stamp);
    if (!fs_rename(folder, job->name, stage, done.text))
        return explain_errno(spool, held, job, error);

    /* What was renamed need not be what was opened. */
    Stamp moved;
    if (!stamp_at(stage, done.text, &moved) || !stamp_same_file(&stamp, &moved)) {
        fs_close(&fd);
        fd = fs_open(stage, done.text, O_RDONLY);
    }
    if (fd < 0)
        return retire_give_back(spool, done.text, job->name, error) ? FATE_STAY : FATE_FAILED;
    unchanged = stamp_same_file(&stamp, &moved) && stamp.modified == moved.modified &&
                stamp.size == moved.size;
    fate = finish_leaving(spool, job, fd, unchanged, error);
    if (fate == FATE_REMOVED && one_of_many && spool->folder.requests_are_local)
        shredder_close(&fd);
    return fate;
}

static Fate retire(Spool *spool, Held *held, const Job *job, bool leftover, bool one_of_many,
                   GError **error)
{
    if (leftover) {
        Name done = staged_name(job, STAGED_DONE);
        AUTO_CLOSE int fd = fs_open(spool_place(spool, PLACE_REQUEST_STAGE), done.text, O_RDONLY);
        if (fd >= 0)
            return finish_leaving(spool, job, fd, false, error);
        if (errno != ENOENT)
            return retire_give_back(spool, done.text, job->name, error) ? FATE_STAY : FATE_FAILED;
    }
    if (job->flags & JOB_KEEPS_REQUEST || !ledger_is_newest(spool->ledger, job))
        return FATE_FORGET;
    return remove_request(spool, held, job, leftover, one_of_many, error);
}

static bool retire_all(Spool *spool, Held *held, GPtrArray *jobs, bool leftover, GError **error)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    for (unsigned i = 0; i < jobs->len; i++) {
        Fate fate =
            retire(spool, held, jobs->pdata[i], leftover, jobs->len > SYNC_GROUP_SIZE, error);
        if (fate == FATE_FAILED)
            return false;
        spool->wants_listing |= fate != FATE_REMOVED && !leftover;
        if (fate != FATE_STAY)
            g_ptr_array_add(gone, jobs->pdata[i]);
    }
    /* A request that a power cut brought back would be sent again if its job were forgotten. */
    if (!spool_sync(spool, error))
        return false;
    for (unsigned i = 0; i < gone->len; i++)
        ledger_forget(spool->ledger, gone->pdata[i]);
    return true;
}

bool retire_jobs(Spool *spool, Held *held, GPtrArray *jobs, GError **error)
{
    return retire_all(spool, held, jobs, false, error);
}

static bool collect(void *jobs, Job *job, G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(jobs, job_ref(job));
    return true;
}

bool retire_leftovers(Spool *spool, Held *held, GError **error)
{
    if (!spool->ledger || ledger_tally(spool->ledger).filed == 0)
        return true;
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    return ledger_visit(spool->ledger, PASS_FILED, collect, jobs, error) &&
           retire_all(spool, held, jobs, true, error);
}
