#include "cli/check_folder.h"

#include "spool/names.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    const char *other_name;
    mode_t kind;
} entries[] = {
    {"request", "requests", S_IFDIR}, {"backup", NULL, S_IFDIR},
    {"sent", NULL, S_IFDIR},          {"response", "responses", S_IFDIR},
    {"update", "updates", S_IFDIR},   {"history", NULL, S_IFDIR},
    {".smm", NULL, S_IFDIR},          {"smm.lock", NULL, S_IFREG},
    {LOG_NAME, NULL, S_IFREG},
};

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

static bool has_stranded_files(int folder)
{
    AUTO_CLOSE int unused = fs_exists(folder, "request") ? fs_open_folder(folder, "requests") : -1;
    g_autoptr(DIR) listing = unused < 0 ? NULL : fs_list(unused);
    for (const struct dirent *entry; listing && (entry = fs_next_entry(listing));)
        if (!name_is_ignored(entry->d_name))
            return true;
    return false;
}

GPtrArray *check_folder(const char *path)
{
    GPtrArray *faults = g_ptr_array_new_with_free_func(g_free);
    check_entry(faults, path, NULL, S_IFDIR);
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, path);
    for (size_t i = 0; folder >= 0 && i < G_N_ELEMENTS(entries); i++) {
        const char *name = entries[i].name;
        if (entries[i].other_name && !fs_exists(folder, name))
            name = entries[i].other_name;
        check_entry(faults, path, name, entries[i].kind);
    }
    if (has_stranded_files(folder))
        g_ptr_array_add(faults, g_strdup_printf("%s/requests: the files here are never sent, since "
                                                "request/ exists too; keep only one of the two",
                                                path));
    return faults;
}
