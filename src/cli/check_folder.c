#include "cli/check_folder.h"

#include "report/strays.h"
#include "spool/folder.h"
#include "spool/lock.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* NULL if the entry is fit for use, or absent. */
static char *find_fault(const char *path, mode_t kind)
{
    Stamp stamp;
    if (!stamp_at(AT_FDCWD, path, &stamp) && errno == ENOENT)
        return NULL;
    bool is_folder = kind == S_IFDIR;
    if (S_ISLNK(stamp.mode))
        return g_strdup_printf("%s: smm never writes through a symlink; make this a real %s", path,
                               is_folder ? "folder, or a mount" : "file");
    if (stamp.mode && (stamp.mode & S_IFMT) != kind)
        return g_strdup_printf("%s: smm needs this name for a %s; move what is there away", path,
                               is_folder ? "folder" : "regular file");
    if (faccessat(AT_FDCWD, path, R_OK | W_OK | (is_folder ? X_OK : 0), AT_EACCESS) != 0)
        return g_strdup_printf("%s: this user cannot read and write here: %s; change the owner or "
                               "mode, or check as the user that runs smm",
                               path, g_strerror(errno));
    return NULL;
}

static void check_entry(GPtrArray *faults, const char *folder, const char *name, mode_t kind)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *fault = find_fault(path, kind);
    if (fault)
        g_ptr_array_add(faults, fault);
}

GPtrArray *check_folder(const char *path)
{
    GPtrArray *faults = g_ptr_array_new_with_free_func(g_free);
    check_entry(faults, path, NULL, S_IFDIR);
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, path);
    for (Place place = 0; folder >= 0 && place <= PLACE_STATE; place++)
        check_entry(faults, path, folder_name_of(folder, place), S_IFDIR);
    if (folder >= 0) {
        check_entry(faults, path, LOCK_NAME, S_IFREG);
        check_entry(faults, path, LOG_NAME, S_IFREG);
    }
    return faults;
}

typedef struct {
    const char *path;
    GPtrArray *sentences;
} Strays;

static void note_stray(void *context, const char *name, const char *reason)
{
    const Strays *strays = context;
    g_ptr_array_add(strays->sentences, g_strdup_printf("%s/%s: %s", strays->path, name, reason));
}

void check_for_strays(const char *path, GPtrArray *sentences)
{
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, path);
    if (folder >= 0)
        strays_visit(folder, note_stray, &(Strays){path, sentences});
}
