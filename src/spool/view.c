#include "spool/view.h"

#include "spool/shredder.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FOLDER_NAME ".work"
#define PAUSE_AFTER_FAILURE (10 * MINUTE)
#define LARGEST_HELD ((size_t)256 * 1024)

static bool open_folder(View *view, const Spool *spool, bool create)
{
    if (view->is_open || (view->is_absent && !create))
        return view->is_open;
    int requests = spool_place(spool, PLACE_REQUEST);
    view->folder = fs_open_folder(requests, FOLDER_NAME);
    if (view->folder < 0 && errno == ENOENT && create)
        view->folder = fs_create_folder(requests, FOLDER_NAME, spool->folder.group);
    view->is_open = view->folder >= 0;
    view->is_absent = !view->is_open;
    return view->is_open;
}

static void close_folder(View *view)
{
    if (view->is_open)
        fs_close(&view->folder);
    view->is_open = view->is_absent = false;
}

static void drop_job(View *view)
{
    backup_reader_close(&view->reader);
    g_clear_pointer(&view->job, job_unref);
}

static uint64_t count_files(View *view, const Spool *spool, bool removing)
{
    close_folder(view);
    uint64_t count = 0;
    g_autoptr(DIR) listing = open_folder(view, spool, false) ? fs_list(view->folder) : NULL;
    for (struct dirent *entry; listing && (entry = fs_next_entry(listing));)
        if (name_is_work_file(entry->d_name))
            count += !(removing && fs_remove(view->folder, entry->d_name));
    return count;
}

static void start_again(View *view, Spool *spool)
{
    drop_job(view);
    view->files = 0;
    if (spool->ledger)
        ledger_rewind(spool->ledger, PASS_VIEW);
}

static void wipe(View *view, Spool *spool)
{
    start_again(view, spool);
    view->files = count_files(view, spool, true);
    view->counted = true;
}

typedef struct {
    int fd;
    uint64_t length;
    int failure; /* an errno */
} WorkFile;

static void append(void *target, Span bytes)
{
    WorkFile *file = target;
    if (!file->failure && !fs_write_at(file->fd, bytes, file->length))
        file->failure = errno;
    file->length += bytes.length;
}

static bool stream(const View *view, const Message *message, int fd)
{
    WorkFile file = {.fd = fd};
    bool read = message->format->copy(view->reader.fd, message->start, (Sink){append, &file}, NULL);
    errno = read ? file.failure : EIO;
    return errno == 0 && ftruncate(fd, (off_t)file.length) == 0;
}

/* A file from before a restart is kept if it is whole. */
static bool write_file(View *view, const Spool *spool, const char *name, const Message *message)
{
    if (!open_folder(view, spool, true))
        return false;
    AUTO_CLOSE int fd = fs_open_or_create(view->folder, name, spool->folder.group);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size >= 0 && message->oversize && view->streams)
        return stream(view, message, fd);
    if (size == (off_t)message->text->len)
        return true;
    return size >= 0 && (size == 0 || ftruncate(fd, 0) == 0) &&
           fs_write_at(fd, span_of_string(message->text), 0);
}

/* Sending goes on between two calls of view_build(). */
static bool catch_up(View *view, Spool *spool, GError **error)
{
    g_autoptr(Job) now = NULL;
    if (!ledger_find(spool->ledger, view->job->name, view->job->generation, &now, error))
        return false;
    if (!now || now->filed || !file_id_equal(&now->id, &view->job->id))
        drop_job(view);
    else
        view->job->progress = now->progress;
    return true;
}

static bool show_next_message(View *view, Spool *spool, GError **error)
{
    g_autoptr(Message) message = NULL;
    if (view->reader.reader && !backup_reader_next(&view->reader, &message, error))
        return false;
    if (!message) {
        drop_job(view);
        return true;
    }
    const Job *job = view->job;
    if (++view->ordinal <= job->progress.messages ||
        (file_id_equal(&job->id, &view->last_filed_file) &&
         view->ordinal <= view->last_filed_ordinal))
        return true;
    g_auto(Note) note = {
        .file = job->id, .ordinal = view->ordinal, .destination = g_intern_static_string("")};
    if (!ledger_recall(spool->ledger, &note, error))
        return false;
    if (verdict_is_final(note.outcome.verdict))
        return true;
    Name name = name_of_work_file(job->output_name, view->ordinal);
    if (!write_file(view, spool, name.text, message))
        return fail_errno(error, "cannot write " FOLDER_NAME "/%s", name.text);
    view->files++;
    return true;
}

static bool show_messages(View *view, Spool *spool, const ReadOptions *options, int64_t until,
                          bool *complete, GError **error)
{
    if (view->job && !catch_up(view, spool, error))
        return false;
    do {
        if (!view->job) {
            if (!ledger_next(spool->ledger, PASS_VIEW, &view->job, error))
                return false;
            *complete = !view->job;
            if (*complete)
                return true;
            view->ordinal = view->job->progress.messages;
            /* A lane may hold the same large message, so the view streams what may be sent. */
            ReadOptions reading = *options;
            view->streams = view->job->size <= options->max_message_size;
            if (view->streams)
                reading.max_message_size = MIN(reading.max_message_size, LARGEST_HELD);
            if (!backup_reader_open(&view->reader, spool, view->job, reading, error))
                return false;
        }
        if (!show_next_message(view, spool, error))
            return false;
    } while (g_get_monotonic_time() < until);
    return true;
}

bool view_build(View *view, Spool *spool, const ReadOptions *options, int64_t until)
{
    if (g_get_monotonic_time() < view->shunned_until)
        return true;
    bool complete = false;
    g_autoptr(GError) error = NULL;
    if (!show_messages(view, spool, options, until, &complete, &error)) {
        bool was_removed = error->code == ENOENT && view->is_open;
        if (!was_removed) {
            log_line(spool->log, FOLDER_NAME " does not show the backlog: %s", error->message);
            view->shunned_until = g_get_monotonic_time() + PAUSE_AFTER_FAILURE;
        }
        /* On a full disk, the room is better spent on outputs. */
        wipe(view, spool);
        return !was_removed;
    }
    if (complete && !view->counted && count_files(view, spool, false) != view->files) {
        wipe(view, spool);
        return false;
    }
    view->counted |= complete;
    return complete;
}

void view_doubt(View *view)
{
    view->counted = false;
}

void view_pass(View *view, Spool *spool, const Job *job, uint64_t ordinal)
{
    view->last_filed_file = job->id;
    view->last_filed_ordinal = ordinal;
    view_remove(view, spool, job, ordinal);
}

void view_remove(View *view, Spool *spool, const Job *job, uint64_t ordinal)
{
    if (!open_folder(view, spool, false))
        return;
    Name name = name_of_work_file(job->output_name, ordinal);
    AUTO_CLOSE int fd = spool->folder.requests_are_local
                            ? openat(view->folder, name.text, O_PATH | O_NOFOLLOW | O_CLOEXEC)
                            : -1;
    if (unlinkat(view->folder, name.text, 0) != 0)
        return;
    if (fd >= 0)
        shredder_close(&fd);
    bool being_shown = view->job && file_id_equal(&view->job->id, &job->id);
    if (being_shown ? ordinal <= view->ordinal : ledger_has_flag(spool->ledger, job, ENTRY_VIEWED))
        view->files--;
}

void view_tidy(View *view, Spool *spool)
{
    bool nothing_waits = spool->ledger && ledger_tally(spool->ledger).unfiled == 0;
    if (nothing_waits && open_folder(view, spool, false))
        wipe(view, spool);
    if (view->is_open &&
        unlinkat(spool_place(spool, PLACE_REQUEST), FOLDER_NAME, AT_REMOVEDIR) == 0)
        close_folder(view);
}

void view_close(View *view, Spool *spool)
{
    if (view->job)
        start_again(view, spool);
    view_tidy(view, spool);
    close_folder(view);
}
