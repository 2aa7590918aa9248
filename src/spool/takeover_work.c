#include "spool/takeover_work.h"

#include "spool/takeover.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define DRAFT "draft"
#define SEALED "sealed"

#define LEFT_BEHIND                                                                                \
    "the Java SMM had prepared this message but had no answer to it, and its request file %s. It " \
    "is already transformed, so do not just rename this file: take the original from backup/, or " \
    "export it again%s%s"

GPtrArray *takeover_list(int folder)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(DIR) listing = fs_list(folder);
    for (struct dirent *entry; listing && (entry = fs_next_entry(listing));)
        g_ptr_array_add(names, g_strdup(entry->d_name));
    if (errno != 0)
        return NULL;
    g_ptr_array_sort(names, text_compare_pointed_to);
    return g_steal_pointer(&names);
}

bool work_open(Work *work, const Spool *spool, const char *name, GError **error)
{
    int parent = fs_open_folder(spool_place(spool, PLACE_REQUEST), TAKEOVER_FOLDER);
    *work = (Work){name, parent, parent < 0 ? -1 : fs_open_folder(parent, name), NULL};
    if (work->folder < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
        return true;
    work->numbers = work->folder < 0 ? NULL : takeover_list(work->folder);
    if (!work->numbers)
        return fail_errno(error, "cannot list " TAKEOVER_FOLDER "/%s", name);
    for (unsigned i = work->numbers->len; i-- > 0;)
        if (!g_ascii_isdigit(*(char *)work->numbers->pdata[i]))
            g_ptr_array_remove_index(work->numbers, i);
    return true;
}

void work_close(Work *work)
{
    fs_close(&work->parent);
    fs_close(&work->folder);
    g_clear_pointer(&work->numbers, g_ptr_array_unref);
}

bool work_read(const Work *work, unsigned index, GString *facility, GString *text, GError **error)
{
    const char *number = work->numbers->pdata[index];
    AUTO_CLOSE int fd = fs_open(work->folder, number, O_RDONLY);
    Stamp stamp;
    if (fd < 0 || !stamp_fd(fd, &stamp) ||
        fs_read_at(fd, g_string_set_size(text, stamp.size)->str, stamp.size, 0) < 0)
        return fail_errno(error, "cannot read " TAKEOVER_FOLDER "/%s/%s", work->name, number);
    size_t line = strcspn(text->str, "\r|");
    g_string_truncate(facility, 0);
    if (text->str[line] == '\r') {
        g_string_append_len(facility, text->str, (gssize)line);
        g_string_erase(text, 0, (gssize)line + 1);
    }
    return true;
}

/* Why the request cannot be used. */
static const char *cause(const Work *work, const Spool *spool)
{
    bool is_passed_over = (name_is_ignored(work->name) || name_is_temporary(work->name)) &&
                          fs_exists(spool_place(spool, PLACE_REQUEST), work->name);
    return is_passed_over ? "has a name that smm never sends (under another, all of it would go)"
                          : "is gone or has changed";
}

static bool append_rejection(const Work *work, unsigned index, const char *why, GString *out,
                             GError **error)
{
    const Format *hl7 = formats[0];
    g_autoptr(GString) facility = g_string_new(NULL);
    g_autoptr(Message) message = message_new(hl7, g_string_new(NULL));
    if (!work_read(work, index, facility, message->text, error))
        return false;
    g_autofree char *reason = g_strdup_printf(
        LEFT_BEHIND, why, facility->len ? ". It was for facility " : "", facility->str);
    Rejection rejection = {message, -1, reason, span_of(NULL)};
    return hl7->write_rejected(&rejection, sink_of_string(out), error);
}

static bool seal(const Work *work, const Spool *spool, GError **error)
{
    AUTO_CLOSE int draft =
        fs_remove(work->folder, DRAFT) ? fs_create(work->folder, DRAFT, spool->folder.group) : -1;
    bool written = draft >= 0;
    for (uint64_t i = 0, length = 0; written && i < work->numbers->len; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        if (!append_rejection(work, (unsigned)i, cause(work, spool), text, error))
            return false;
        written = fs_write_at(draft, span_of_string(text), length);
        length += text->len;
    }
    return (written && fs_sync(draft) && fs_rename(work->folder, DRAFT, work->folder, SEALED) &&
            fs_sync(work->folder)) ||
           fail_errno(error, "cannot set aside what the Java SMM left of %s", work->name);
}

static bool show_sealed(const Work *work, const Spool *spool)
{
    int requests = spool_place(spool, PLACE_REQUEST);
    uint64_t number = name_free_number(work->name, NAMING_REJECTED, 0, &requests, 1);
    Name name = name_numbered(work->name, NAMING_REJECTED, number);
    if (!fs_rename(work->folder, SEALED, requests, name.text))
        return errno == ENOENT;
    log_line(spool->log,
             "the Java SMM left unsent messages of %s, which %s; they are "
             "already transformed, so they are not sent: see %s",
             work->name, cause(work, spool), name.text);
    return fs_sync(requests);
}

bool work_discard(Work *work, Spool *spool, GError **error)
{
    if (work->folder < 0)
        return true;
    bool removed = fs_remove(work->folder, DRAFT);
    for (unsigned i = 0; removed && i < work->numbers->len; i++)
        removed = fs_remove(work->folder, work->numbers->pdata[i]);
    if (!removed || !fs_sync(work->folder) || !show_sealed(work, spool) ||
        unlinkat(work->parent, work->name, AT_REMOVEDIR) != 0 || !fs_sync(work->parent))
        return fail_errno(error, "cannot remove " TAKEOVER_FOLDER "/%s", work->name);
    if (unlinkat(spool_place(spool, PLACE_REQUEST), TAKEOVER_FOLDER, AT_REMOVEDIR) == 0)
        spool->taking_over = false;
    return true;
}

bool work_set_aside(Work *work, Spool *spool, GError **error)
{
    bool due = work->folder >= 0 && work->numbers->len > 0 && !fs_exists(work->folder, SEALED);
    spool->dropped_jobs += due;
    return (!due || seal(work, spool, error)) && work_discard(work, spool, error);
}
