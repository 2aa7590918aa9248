#include "report/log_tail.h"

#include "util/fs.h"
#include "util/log.h"
#include "util/stamp.h"

#include <fcntl.h>

char *log_tail(const char *connection, size_t size)
{
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, connection);
    AUTO_CLOSE int fd = fs_open(folder, LOG_NAME, O_RDONLY);
    Stamp stamp;
    g_autofree char *tail = g_malloc0(size + 1);
    if (fd < 0 || !stamp_fd(fd, &stamp) ||
        fs_read_at(fd, tail, size, stamp.size - MIN(stamp.size, size)) <= 0)
        return g_strdup("");
    const char *cut = stamp.size > size ? strchr(tail, '\n') : NULL;
    return g_strdup(cut ? cut + 1 : tail);
}
