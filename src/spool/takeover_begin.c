/* Recognises a folder that the Java served last, and moves its files out of smm's way. */
#include "spool/takeover.h"
#include "spool/takeover_work.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define WORK_FOLDER ".work"
#define RUNNING_LOG "smm.running-log.txt"
#define KEPT_LOG "smm.java-log.txt"
#define LOG_BANNER "--- SIMPLE MESSAGE MOVER"

static bool log_is_javas(const Folder *folder)
{
    char start[sizeof LOG_BANNER] = "";
    AUTO_CLOSE int fd = fs_open(folder->fd, LOG_NAME, O_RDONLY);
    return fd >= 0 && fs_read_at(fd, start, sizeof start - 1, 0) > 0 &&
           g_str_equal(start, LOG_BANNER);
}

/* The last sign is for a folder whose logs were tidied away. */
static bool java_was_last(const Folder *folder, int lock)
{
    int top = folder->fd;
    return lseek(lock, 0, SEEK_END) > 0 || fs_exists(top, RUNNING_LOG) || log_is_javas(folder) ||
           (!fs_exists(top, ".smm") && !fs_exists(top, "history") &&
            (fs_exists(top, "sent") || fs_exists(top, "request/" WORK_FOLDER) ||
             fs_exists(top, "requests/" WORK_FOLDER)));
}

/* It keeps its log open for as long as it prepares and sends. */
static bool java_is_at_work(const Folder *folder)
{
    AUTO_CLOSE int log = fs_open(folder->fd, RUNNING_LOG, O_RDONLY);
    return log >= 0 && fs_is_local(log) && fs_find_writer(log) == WRITER_PRESENT;
}

static int open_or_create_folder(const Folder *folder, int parent, const char *name)
{
    int fd = fs_open_folder(parent, name);
    return fd < 0 && errno == ENOENT ? fs_create_folder(parent, name, folder->group) : fd;
}

static bool move_work_file(const Folder *folder, int from, const char *name, int takeover)
{
    const char *mark = g_strrstr(name, "-m");
    g_autofree char *request = g_strndup(name, (size_t)(mark - name));
    if (!*request || g_str_equal(request, ".") || g_str_equal(request, ".."))
        return true;
    AUTO_CLOSE int to = open_or_create_folder(folder, takeover, request);
    /* It is there already if the Java prepared it again, or a power cut left both names. */
    return to >= 0 &&
           (fs_rename(from, name, to, mark + 2) || (errno == EEXIST && fs_remove(from, name)));
}

static bool move_work_files(const Folder *folder, int work, int takeover)
{
    g_autoptr(GPtrArray) names = takeover_list(work);
    for (unsigned i = 0; names && i < names->len; i++)
        if (name_is_work_file(names->pdata[i]) &&
            !move_work_file(folder, work, names->pdata[i], takeover))
            return false;
    return names != NULL;
}

/* The Java removes a request some time after its last work file, and after an outage not at all. */
static bool mark_requests_with_outputs(const Folder *folder, int takeover)
{
    g_autoptr(GPtrArray) names = takeover_list(folder->places[PLACE_REQUEST]);
    for (unsigned i = 0; names && i < names->len; i++) {
        if (!fs_exists(folder->places[PLACE_SENT], names->pdata[i]))
            continue;
        AUTO_CLOSE int fd = open_or_create_folder(folder, takeover, names->pdata[i]);
        if (fd < 0)
            return false;
    }
    return names != NULL;
}

static bool gather(const Folder *folder)
{
    int requests = folder->places[PLACE_REQUEST];
    AUTO_CLOSE int takeover = open_or_create_folder(folder, requests, TAKEOVER_FOLDER);
    if (takeover < 0 || !mark_requests_with_outputs(folder, takeover))
        return false;
    AUTO_CLOSE int work = fs_open_folder(requests, WORK_FOLDER);
    if (work < 0 ? errno != ENOENT : !move_work_files(folder, work, takeover))
        return false;

    g_autoptr(GPtrArray) names = takeover_list(takeover);
    for (unsigned i = 0; names && i < names->len; i++) {
        AUTO_CLOSE int fd = fs_open_folder(takeover, names->pdata[i]);
        if (fd >= 0 && !fs_sync(fd))
            return false;
    }
    if (!names || !fs_sync(takeover) || (work >= 0 && !fs_sync(work)))
        return false;
    unlinkat(requests, WORK_FOLDER, AT_REMOVEDIR);
    return fs_sync(requests);
}

static bool keep_log(const Folder *folder, const char *name)
{
    uint64_t number = name_free_number(KEPT_LOG, NAMING_OUTPUT, 0, &folder->fd, 1);
    Name kept = name_numbered(KEPT_LOG, NAMING_OUTPUT, number);
    return fs_rename(folder->fd, name, folder->fd, kept.text) || errno == ENOENT;
}

/* While any sign is left, the next start would take smm's own .work for the Java's. */
static bool remove_signs(const Folder *folder, int lock)
{
    return (!log_is_javas(folder) || keep_log(folder, LOG_NAME)) && keep_log(folder, RUNNING_LOG) &&
           ftruncate(lock, 0) == 0 && fs_sync(lock) && fs_sync(folder->fd);
}

bool takeover_begin(Folder *folder, int lock, GError **error)
{
    if (!java_was_last(folder, lock))
        return true;
    if (java_is_at_work(folder))
        return fail_with_code(error, EWOULDBLOCK,
                              "the Java SMM is at work in this folder; stop Tomcat");
    if (!folder_open_place(folder, PLACE_REQUEST, error) ||
        !folder_open_place(folder, PLACE_SENT, error))
        return false;
    return (gather(folder) && remove_signs(folder, lock)) ||
           fail_errno(error, "cannot move the Java SMM's " WORK_FOLDER " and logs aside");
}
