#include "util/log.h"

#include "util/clock.h"
#include "util/fs.h"
#include "util/locked.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const LogFile connection_log = {LOG_NAME, "smm.log.old.txt", (size_t)1024 * 1024,
                                       (size_t)256 * 1024};

struct Log {
    const LogFile *file;
    GMutex lock;
    char *heading;
    bool heading_due;
    GString *unwritten; /* NULL when empty: most logs are idle */
    size_t dropped;
    Waker waker;
};

Log *log_new(void)
{
    return log_new_for(&connection_log);
}

Log *log_new_for(const LogFile *file)
{
    Log *log = g_new0(Log, 1);
    log->file = file;
    g_mutex_init(&log->lock);
    return log;
}

void log_free(Log *log)
{
    g_clear_pointer(&log->unwritten, string_free);
    g_free(log->heading);
    g_mutex_clear(&log->lock);
    g_free(log);
}

void log_set_heading(Log *log, const char *heading)
{
    LOCKED(log);
    g_autofree char *line = text_printable(heading);
    g_autofree char *old = log->heading;
    log->heading = g_strdup_printf("== %s ==\n", line);
    if (!old && log->unwritten)
        g_string_prepend(log->unwritten, log->heading);
    else
        log->heading_due |= g_strcmp0(old, log->heading) != 0;
}

void log_line(Log *log, const char *format, ...)
{
    if (!log)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    LOCKED(log);
    if (!log->unwritten)
        log->unwritten = g_string_new(NULL);
    if (log->unwritten->len > log->file->unwritten_limit) {
        log->dropped++;
        return;
    }
    if (log->heading_due)
        g_string_append(log->unwritten, log->heading);
    log->heading_due = false;
    g_string_append(log->unwritten, clock_text(g_get_real_time()).text);
    g_string_append_c(log->unwritten, ' ');
    text_append_printable(log->unwritten, (Span){text, strnlen(text, LOG_LINE_LIMIT)});
    g_string_append_c(log->unwritten, '\n');
}

static bool append(const LogFile *file, int folder, gid_t group, const char *heading,
                   GString *lines)
{
    AUTO_CLOSE int fd = fs_open_or_create(folder, file->name, group);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size > 0 && (size_t)size + lines->len > file->limit) {
        fs_close(&fd);
        if (renameat(folder, file->name, folder, file->old_name) == 0)
            fd = fs_create(folder, file->name, group);
        size = 0;
    }
    if (fd < 0 || size < 0)
        return false;
    if (size == 0 && heading && !g_str_has_prefix(lines->str, "=="))
        g_string_prepend(lines, heading);
    /* A command may add a line while a daemon does. */
    fcntl(fd, F_SETFL, O_APPEND);
    if (fs_write_at(fd, span_of_string(lines), (uint64_t)size))
        return true;
    G_GNUC_UNUSED int ignored = ftruncate(fd, size);
    return false;
}

void log_set_waker(Log *log, Waker waker)
{
    log->waker = waker;
}

void log_hurry(Log *log)
{
    if (log)
        waker_wake(log->waker);
}

bool log_flush(Log *log, int folder, gid_t group)
{
    /* The disk is touched outside the lock, so that a sender never waits for it. */
    g_mutex_lock(&log->lock);
    g_autoptr(GString) lines = g_steal_pointer(&log->unwritten);
    g_autofree char *heading = lines ? g_strdup(log->heading) : NULL;
    size_t dropped = log->dropped;
    log->dropped = 0;
    g_mutex_unlock(&log->lock);
    if (!lines)
        return true;
    size_t length = lines->len;
    if (dropped > 0)
        g_string_append_printf(lines, "%s lines left out, as the disk did not keep up: %zu\n",
                               clock_text(g_get_real_time()).text, dropped);
    size_t remark = lines->len - length;
    if (append(log->file, folder, group, heading, lines))
        return true;

    int cause = errno;
    g_string_truncate(lines, lines->len - remark);
    g_mutex_lock(&log->lock);
    log->dropped += dropped;
    string_append_span(lines, span_of_string(log->unwritten));
    g_clear_pointer(&log->unwritten, string_free);
    log->unwritten = g_steal_pointer(&lines);
    g_mutex_unlock(&log->lock);
    errno = cause;
    return false;
}

void log_to_stderr(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_printable(text);
    (void)fprintf(stderr, "smm: %s\n", line);
}
