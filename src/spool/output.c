#include "spool/output.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 128 * 1024,
    WRITEBACK_STEP = 1024 * 1024,
    CACHED_AT_MOST = 3 * WRITEBACK_STEP,
};

static bool report(const Output *output, const Spool *spool, GError **error)
{
    return fail_errno(error, "cannot write %s/%s", spool->folder.names[output->place],
                      output->name.text);
}

bool output_open(Output *output, Spool *spool, Place place, const char *name, uint64_t length,
                 bool cut_back, GError **error)
{
    output->place = place;
    g_strlcpy(output->name.text, name, sizeof output->name.text);
    AUTO_CLOSE int fd = fs_open_or_create(spool_place(spool, place), name, spool->folder.group);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (cut_back && size >= 0 && (uint64_t)size > length)
        size = ftruncate(fd, (off_t)length) == 0 ? (off_t)length : -1;
    if (size < 0)
        return report(output, spool, error);

    spool_changed(spool, place);
    if (!output->buffer)
        output->buffer = g_string_new(NULL);
    output->is_open = true;
    output->fd = g_steal_fd(&fd);
    output->written = output->written_back = (uint64_t)size;
    output->failure = 0;
    return true;
}

bool output_sync_as_found(Output *output, Spool *spool, GError **error)
{
    sync_group_add(&spool->syncs, output->fd);
    return spool_sync(spool, error);
}

bool output_was_disturbed(const Output *output, const Spool *spool)
{
    Stamp named, opened;
    return output->is_open &&
           !(stamp_at(spool_place(spool, output->place), output->name.text, &named) &&
             stamp_fd(output->fd, &opened) && stamp_same_file(&named, &opened) &&
             opened.size == output->written);
}

uint64_t output_length(const Output *output)
{
    return output->written + output->buffer->len;
}

static void write_through(Output *output, Span bytes)
{
    if (!output->failure && !fs_write_at(output->fd, bytes, output->written))
        output->failure = errno;
    output->written += bytes.length;
    if (output->written - output->written_back >= WRITEBACK_STEP) {
        fs_start_writeback(output->fd, output->written_back,
                           output->written - output->written_back);
        output->written_back = output->written;
        /* smm never reads these again, and the kernel can use the same memory for what follows. */
        if (output->written > CACHED_AT_MOST)
            posix_fadvise(output->fd, 0, (off_t)(output->written - CACHED_AT_MOST),
                          POSIX_FADV_DONTNEED);
    }
}

static void write_buffer(Output *output)
{
    write_through(output, span_of_string(output->buffer));
    g_string_truncate(output->buffer, 0);
}

static void append(void *target, Span bytes)
{
    Output *output = target;
    output->unsynced = true;
    if (output->buffer->len + bytes.length >= BUFFER_SIZE)
        write_buffer(output);
    if (bytes.length >= BUFFER_SIZE)
        write_through(output, bytes);
    else
        string_append_span(output->buffer, bytes);
}

Sink output_sink(Output *output)
{
    return (Sink){append, output};
}

bool output_flush(Output *output, Spool *spool, GError **error)
{
    if (!output->is_open || !output->unsynced)
        return true;
    write_buffer(output);
    errno = output->failure;
    if (output->failure)
        return report(output, spool, error);
    sync_group_add(&spool->syncs, output->fd);
    output->unsynced = false;
    return true;
}

void output_close(Output *output)
{
    if (!output->is_open)
        return;
    fs_close(&output->fd);
    g_string_truncate(output->buffer, 0);
    output->is_open = false;
    output->unsynced = false;
}

void output_clear(Output *output)
{
    output_close(output);
    g_clear_pointer(&output->buffer, string_free);
}
