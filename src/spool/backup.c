#include "spool/backup.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>

enum {
    COMPARED_AT_ONCE = 32 * 1024,
};

bool backup_open(const Spool *spool, const Job *job, int *fd, GError **error)
{
    *fd = fs_open(spool_place(spool, PLACE_BACKUP), job->output_name, O_RDONLY);
    Stamp stamp;
    if (*fd >= 0 && stamp_fd(*fd, &stamp)) {
        if (stamp.size != job->size)
            fs_close(fd);
        return true;
    }
    fs_close(fd);
    return errno == ENOENT || errno == ELOOP || errno == EINVAL ||
           fail_errno(error, "cannot open backup/%s", job->output_name);
}

bool backup_compare(const Spool *spool, const Job *job, int request, Likeness *likeness,
                    GError **error)
{
    AUTO_CLOSE int backup = -1;
    if (!backup_open(spool, job, &backup, error))
        return false;
    *likeness = backup < 0 ? LIKENESS_NO_BACKUP : LIKENESS_SAME;

    char kept[COMPARED_AT_ONCE];
    char found[COMPARED_AT_ONCE + 1];
    for (uint64_t offset = 0; *likeness == LIKENESS_SAME && offset < job->size;) {
        size_t length = MIN(sizeof kept, job->size - offset);
        bool last = offset + length == job->size;
        ssize_t kept_length = fs_read_at(backup, kept, length, offset);
        ssize_t found_length = fs_read_at(request, found, length + last, offset);
        if (kept_length < 0 || found_length < 0)
            return fail_errno(error, "cannot compare %s with its backup", job->name);
        if ((size_t)MIN(kept_length, found_length) < length || memcmp(kept, found, length) != 0)
            *likeness = LIKENESS_DIFFERENT;
        else if ((size_t)found_length > length)
            *likeness = LIKENESS_EXTENDED;
        offset += length;
    }
    return true;
}

/* Of an oversize message only the start is known, so it must also end where it did. */
static bool same_message(const Message *old, const Message *new)
{
    return g_string_equal(old->text, new->text) && (!old->oversize || old->end == new->end);
}

bool backup_find_sequel(const Spool *spool, const Job *job, int extended,
                        const ReadOptions *options, Progress *sequel, GError **error)
{
    AUTO_CLOSE int backup = -1;
    if (!backup_open(spool, job, &backup, error))
        return false;
    if (backup < 0)
        return true;

    g_autoptr(Reader) before = job->format->open(backup, 0, options);
    g_autoptr(Reader) after = job->format->open(extended, 0, options);
    for (;;) {
        g_autoptr(Message) old = NULL;
        g_autoptr(Message) new = NULL;
        if (!job->format->next(before, &old, error) || !job->format->next(after, &new, error))
            return false;
        if (!old || !new || !same_message(old, new))
            return true;
        sequel->next = new->end;
        sequel->messages++;
    }
}

bool backup_reader_open(BackupReader *reader, const Spool *spool, const Job *job,
                        ReadOptions options, GError **error)
{
    reader->reader = NULL;
    if (!backup_open(spool, job, &reader->fd, error))
        return false;
    options.file_name = job->name;
    if (reader->fd >= 0)
        reader->reader = job->format->open(reader->fd, job->progress.next, &options);
    return true;
}

bool backup_reader_next(BackupReader *reader, Message **message, GError **error)
{
    return reader->reader->format->next(reader->reader, message, error);
}

void backup_reader_close(BackupReader *reader)
{
    if (reader->reader)
        fs_close(&reader->fd);
    g_clear_pointer(&reader->reader, reader_close);
}
