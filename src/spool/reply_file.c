#include "spool/reply_file.h"

#include "format/outcome.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>

char *reply_file_take(const Folder *folder, const char *reason)
{
    g_autofree char *own = reason_without_detail(reason);
    if (!reason[strlen(own)])
        return g_steal_pointer(&own);
    g_autofree char *text = g_strdup_printf(
        "%s %s\n\nThe server's words, which may hold patient data:\n\n%s\n",
        clock_text(g_get_real_time()).text, own, reason + strlen(own) + strlen(BEFORE_DETAIL));
    AUTO_CLOSE int fd = fs_remove(folder->fd, REPLY_FILE_NAME)
                            ? fs_create(folder->fd, REPLY_FILE_NAME, folder->group)
                            : -1;
    if (fd >= 0 && fs_write_at(fd, span_of(text), 0))
        return g_strdup_printf("%s; the server's words are in " REPLY_FILE_NAME, own);
    return g_strdup_printf("%s; the server's words cannot be written to " REPLY_FILE_NAME ": %s",
                           own, g_strerror(errno));
}

void reply_file_prune(const Folder *folder, int64_t cutoff)
{
    Stamp stamp;
    if (stamp_at(folder->fd, REPLY_FILE_NAME, &stamp) && stamp.modified / 1000 < cutoff)
        fs_remove(folder->fd, REPLY_FILE_NAME);
}
