#include "spool/reply_file.h"

#include "format/outcome.h"
#include "util/clock.h"
#include "util/fs.h"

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
    bool written = fd >= 0 && fs_write_at(fd, span_of(text), 0);
    return g_strdup_printf("%s; the server's words %s " REPLY_FILE_NAME, own,
                           written ? "are in" : "cannot be written to");
}

void reply_file_prune(const Folder *folder, int64_t cutoff)
{
    Stamp stamp;
    if (stamp_at(folder->fd, REPLY_FILE_NAME, &stamp) && stamp.modified / 1000 < cutoff)
        fs_remove(folder->fd, REPLY_FILE_NAME);
}
