#include "spool/intake.h"

#include "spool/backup.h"
#include "spool/retire.h"
#include "spool/takeover.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/statvfs.h>

enum {
    COPIED_AT_ONCE = 512 * 1024,
};

/* Gives the job a free name for its outputs, with a number past the one that it has. */
static void name_outputs(const Spool *spool, Job *job)
{
    const int folders[] = {spool_place(spool, PLACE_BACKUP), spool_place(spool, PLACE_SENT),
                           spool_place(spool, PLACE_RESPONSE), spool_place(spool, PLACE_UPDATE)};
    job->output_number = name_free_number(job->name, NAMING_OUTPUT, job->output_number, folders,
                                          G_N_ELEMENTS(folders));
    g_free(job->output_name);
    job->output_name = g_strdup(name_numbered(job->name, NAMING_OUTPUT, job->output_number).text);
}

static Job *new_job(const char *name, const Format *format)
{
    Job *job = job_new();
    job->name = g_strdup(name);
    job->format = format;
    job->taken_at = g_get_real_time();
    if (getrandom(job->id.bytes, sizeof job->id.bytes, 0) != sizeof job->id.bytes)
        g_error("the kernel gives no random bytes");
    return job;
}

static void describe_request(Job *job, const Stamp *stamp)
{
    job->size = stamp->size;
    job->request_digest = stamp_digest(stamp);
    job->request_born = stamp->born;
}

/* Asking first spares the disk's other users from seeing it filled at every try. */
static bool has_room(int fd, uint64_t size)
{
    struct statvfs status;
    bool too_big = size > COPIED_AT_ONCE && fstatvfs(fd, &status) == 0 && status.f_blocks > 0 &&
                   size > (uint64_t)status.f_bfree * status.f_frsize;
    errno = ENOSPC;
    return !too_big;
}

static CopyResult copy_bytes(const Request *request, int copy)
{
    uint64_t size = request->stamp.size;
    if (!has_room(copy, size))
        return COPY_FAILED;
    g_autofree char *buffer = g_malloc(MIN(size, COPIED_AT_ONCE));
    for (uint64_t offset = 0; offset < size; offset += COPIED_AT_ONCE) {
        size_t length = MIN(size - offset, COPIED_AT_ONCE);
        ssize_t count = fs_read_at(request->fd, buffer, length, offset);
        if (count != (ssize_t)length)
            return count < 0 ? COPY_UNREADABLE : COPY_OUTDATED;
        if (!fs_write_at(copy, (Span){buffer, length}, offset))
            return COPY_FAILED;
        if (length == COPIED_AT_ONCE)
            fs_start_writeback(copy, offset, length);
    }
    Stamp after;
    if (!stamp_fd(request->fd, &after))
        return COPY_UNREADABLE;
    return stamp_equal(&after, &request->stamp) ? COPY_MADE : COPY_OUTDATED;
}

static CopyResult stage_copy(Spool *spool, const Job *job, const Request *request, int *copy,
                             GError **error)
{
    int stage = spool_place(spool, PLACE_BACKUP_STAGE);
    Name name = staged_name(job, STAGED_COPY);
    *copy = fs_create(stage, name.text, spool->folder.group);
    CopyResult result = *copy < 0 ? COPY_FAILED : copy_bytes(request, *copy);
    if (result == COPY_MADE) {
        sync_group_add(&spool->syncs, *copy);
        spool_changed(spool, PLACE_BACKUP_STAGE);
        /* Few writers sync, and what a power cut left of the request would pass for a new file. */
        if (spool->folder.requests_are_local) {
            sync_group_add(&spool->syncs, request->fd);
            spool_changed(spool, PLACE_REQUEST);
        }
        return result;
    }
    if (result == COPY_UNREADABLE)
        fail_errno(error, "it cannot be read");
    if (result == COPY_FAILED)
        fail_errno(error, "cannot back up %s", request->name);
    if (result == COPY_FAILED && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        result = COPY_NO_ROOM;
    fs_remove(stage, name.text);
    return result;
}

/* A file that was added to goes on where the job before it stops. */
static bool follow_predecessor(Spool *spool, Job *job, int copy, const ReadOptions *options,
                               GError **error)
{
    g_autoptr(Job) before = NULL;
    if (!ledger_newest(spool->ledger, job->name, &before, error))
        return false;
    if (!before)
        return true;
    job->generation = before->generation + 1;
    /* Its name stays taken even if its backup was removed. */
    job->output_number = before->output_number;

    Likeness likeness;
    if (!backup_compare(spool, before, copy, &likeness, error))
        return false;
    bool extended = likeness == LIKENESS_EXTENDED && before->format == job->format;
    if (extended && !backup_find_sequel(spool, before, copy, options, &job->progress, error))
        return false;
    job->first = job->progress.next;
    log_line(spool->log,
             extended ? "%s was added to: the new part is queued"
                      : "%s was replaced: the whole of the new file is queued",
             job->name);
    return true;
}

CopyResult intake_copy(Spool *spool, const Request *request, const Format *format,
                       const ReadOptions *options, GPtrArray *batch, GError **error)
{
    g_autoptr(Job) job = new_job(request->name, format);
    describe_request(job, &request->stamp);
    AUTO_CLOSE int copy = -1;
    CopyResult result = stage_copy(spool, job, request, &copy, error);
    if (result != COPY_MADE)
        return result;
    if (!follow_predecessor(spool, job, copy, options, error) ||
        !takeover_place_job(spool, job, request, copy, options, error))
        return COPY_FAILED;
    name_outputs(spool, job);
    g_ptr_array_add(batch, g_steal_pointer(&job));
    return COPY_MADE;
}

static bool stage_bytes(Spool *spool, Place place, Name name, Span content, Stamp *stamp)
{
    AUTO_CLOSE int fd = fs_create(spool_place(spool, place), name.text, spool->folder.group);
    if (fd < 0 || !fs_write_at(fd, content, 0) || !stamp_fd(fd, stamp))
        return false;
    sync_group_add(&spool->syncs, fd);
    spool_changed(spool, place);
    return true;
}

/* The next number's name may be taken if the journal was lost, or by a file that was dropped. */
static char *name_handover(Spool *spool, const char *ending)
{
    for (;;) {
        char *name = g_strdup_printf("%0*" PRIu64 "%s", HANDOVER_DIGITS,
                                     ledger_next_handover(spool->ledger), ending);
        if (!fs_exists(spool_place(spool, PLACE_REQUEST), name) &&
            !ledger_knows(spool->ledger, name))
            return name;
        g_free(name);
    }
}

bool intake_receive(Spool *spool, const Batch *received, GPtrArray *batch, GError **error)
{
    const Bundle *bundle = &received->bundle;
    g_autofree char *name = name_handover(spool, bundle->name);
    g_autoptr(Job) job = new_job(name, bundle->format);
    job->received = received->number;
    job->flags = (bundle->count == 0 ? JOB_KEEPS_REQUEST : 0) |
                 (received->is_screened ? JOB_IS_SCREENED : 0) |
                 (received->is_awaited ? JOB_IS_AWAITED : 0) |
                 (received->is_lent ? JOB_IS_LENT : 0) | (received->is_retry ? JOB_IS_RETRY : 0);
    if (bundle->count == 0)
        job->first = job->progress.next = bundle_end(bundle);
    Span content = span_of_string(bundle->content);
    Stamp stamp;
    if (!stage_bytes(spool, PLACE_BACKUP_STAGE, staged_name(job, STAGED_COPY), content, &stamp) ||
        !stage_bytes(spool, PLACE_REQUEST_STAGE, staged_name(job, STAGED_OFFER), content, &stamp))
        return fail_errno(error, "cannot store %s", name);
    describe_request(job, &stamp);
    name_outputs(spool, job);
    g_ptr_array_add(batch, g_steal_pointer(&job));
    return true;
}

/* Whether a power cut left one file under both its old name and its new one. */
static bool has_both_names(int stage, Name staged, int folder, const char *name)
{
    Stamp old, new;
    return stamp_at(stage, staged.text, &old) && stamp_at(folder, name, &new) &&
           stamp_same_file(&old, &new);
}

static bool move_into_place(Spool *spool, Place from, Name staged, Place to, const char *name)
{
    int stage = spool_place(spool, from);
    int folder = spool_place(spool, to);
    spool_changed(spool, to);
    if (fs_rename(stage, staged.text, folder, name) ||
        (errno == ENOENT && !fs_exists(stage, staged.text)))
        return true;
    return errno == EEXIST && has_both_names(stage, staged, folder, name) &&
           fs_remove(stage, staged.text);
}

bool intake_place(Spool *spool, Job *job, bool offered, GError **error)
{
    if (offered && !move_into_place(spool, PLACE_REQUEST_STAGE, staged_name(job, STAGED_OFFER),
                                    PLACE_REQUEST, job->name))
        return fail_errno(error, "cannot hand %s over", job->name);

    Name copy = staged_name(job, STAGED_COPY);
    while (!move_into_place(spool, PLACE_BACKUP_STAGE, copy, PLACE_BACKUP, job->output_name)) {
        if (errno != EEXIST)
            return fail_errno(error, "cannot create backup/%s", job->output_name);
        /* Taken since it was chosen: a.hl7 and a(2).hl7 in one batch can both want the latter. */
        name_outputs(spool, job);
        ledger_save(spool->ledger, &job, 1, NULL);
        if (!ledger_sync(spool->ledger, error))
            return false;
    }
    return true;
}

bool intake_commit(Spool *spool, GPtrArray *batch, uint64_t received, GError **error)
{
    Job *const *jobs = (Job *const *)batch->pdata;
    if (!spool_sync(spool, error))
        return false;
    ledger_admit(spool->ledger, jobs, batch->len, received);
    if (!ledger_sync(spool->ledger, error))
        return false;
    for (unsigned i = 0; i < batch->len; i++)
        if (!intake_place(spool, jobs[i], received != 0, error) ||
            !takeover_finish_job(spool, jobs[i], error))
            return false;
    if (!spool_sync(spool, error))
        return false;
    for (unsigned i = 0; i < batch->len; i++) {
        ledger_release(spool->ledger, jobs[i]);
        log_line(spool->log, "took in %s (%" PRIu64 " bytes) as backup/%s", jobs[i]->name,
                 jobs[i]->size, jobs[i]->output_name);
    }
    return true;
}

/* A job that goes on where this one stops has this one's messages in its own backup. */
static bool bequeath(Spool *spool, const Job *job, GError **error)
{
    g_autoptr(Job) heir = NULL;
    if (!ledger_find(spool->ledger, job->name, job->generation + 1, &heir, error))
        return false;
    if (heir && heir->first != 0 && !ledger_has_flag(spool->ledger, heir, ENTRY_STARTED)) {
        heir->first = heir->progress.next = job->progress.next;
        heir->progress.messages = job->progress.messages;
        ledger_save(spool->ledger, &heir, 1, NULL);
    }
    return true;
}

static bool drop(Spool *spool, const Job *job, GError **error)
{
    log_line(spool->log,
             "backup/%s was removed or changed after %" PRIu64 " of its messages, and cannot be "
             "made again; what request/ now holds as %s is sent in its place",
             job->output_name, job->progress.messages, job->name);
    if (!bequeath(spool, job, error) ||
        !retire_show_draft(spool, job, job->progress.draft, error) || !spool_sync(spool, error))
        return false;
    ledger_forget(spool->ledger, job);
    spool->dropped_jobs++;
    spool->wants_listing = true;
    return true;
}

bool intake_restore(Spool *spool, const Job *job, GError **error)
{
    AUTO_CLOSE int fd = fs_open(spool_place(spool, PLACE_REQUEST), job->name, O_RDONLY);
    Request request = {job->name, fd, {0}};
    if (fd < 0 || !stamp_fd(fd, &request.stamp) || !ledger_is_newest(spool->ledger, job) ||
        !ledger_owns(spool->ledger, job->name, &request.stamp) ||
        fs_exists(spool_place(spool, PLACE_BACKUP), job->output_name))
        return drop(spool, job, error);

    /* Recovery would trust a half-written ID.copy of a known job, so this one has another id. */
    g_autoptr(Job) stand_in = new_job(job->name, job->format);
    AUTO_CLOSE int copy = -1;
    CopyResult result = stage_copy(spool, stand_in, &request, &copy, error);
    if (result != COPY_MADE)
        return result == COPY_OUTDATED;
    if (!spool_sync(spool, error))
        return false;
    if (!move_into_place(spool, PLACE_BACKUP_STAGE, staged_name(stand_in, STAGED_COPY),
                         PLACE_BACKUP, job->output_name))
        return fail_errno(error, "cannot create backup/%s", job->output_name);
    log_line(spool->log, "backup/%s was removed, and has been made again", job->output_name);
    return spool_sync(spool, error);
}
