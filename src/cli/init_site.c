#include "cli/init_site.h"

#include "config/plain_text.h"
#include "config/settings.h"
#include "report/walk.h"
#include "spool/folder.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_MODE 0640
#define USUAL_GROUP ((gid_t)-1)

struct Site {
    char *path;
    GPtrArray *made; /* paths, oldest first */
};

/* As realpath(), but the end of the path need not exist. */
static char *resolve(const char *path)
{
    /* The dot makes anything but a folder fail. */
    g_autofree char *known = g_build_filename(path, ".", NULL);
    g_autoptr(GString) rest = g_string_new(NULL);
    char real[PATH_MAX];
    while (!realpath(known, real)) {
        if (errno != ENOENT || g_str_equal(known, "."))
            return NULL;
        g_autofree char *longer = known;
        g_autofree char *name = g_path_get_basename(longer);
        known = g_path_get_dirname(longer);
        g_string_prepend_c(g_string_prepend(rest, name), '/');
    }
    g_autofree char *joined = g_build_filename(real, rest->str, NULL);
    return g_canonicalize_filename(joined, NULL);
}

static bool has_entry(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return fs_exists(AT_FDCWD, path);
}

/* The search for connections does not go inside one. */
static bool check_vacant(const char *path, GError **error)
{
    if (has_entry(path, SETTINGS_NAME))
        return fail(error, "%s/" SETTINGS_NAME " exists; edit it, or name another folder", path);
    g_autofree char *above = g_strdup(path);
    for (char *slash; (slash = strrchr(above, '/')) && slash != above;) {
        *slash = '\0';
        if (has_entry(above, SETTINGS_NAME))
            return fail(error,
                        "%s is a connection, and smm does not look for others inside one; "
                        "name a folder beside it",
                        above);
    }
    g_autoptr(Inventory) below = walk_roots((const char *[]){path, NULL});
    if (below->connections->len > 0)
        return fail(error, "a connection here would hide the one at %s; name a folder beside that",
                    (const char *)below->connections->pdata[0]);
    return true;
}

Site *site_new(const char *path, GError **error)
{
    g_autofree char *real = resolve(path);
    if (!real) {
        fail_errno(error, "cannot make %s", path);
        return NULL;
    }
    if (!check_vacant(real, error))
        return NULL;
    Site *site = g_new(Site, 1);
    *site = (Site){g_steal_pointer(&real), g_ptr_array_new_with_free_func(g_free)};
    return site;
}

void site_free(Site *site)
{
    for (unsigned i = site->made->len; i > 0; i--)
        (void)remove(site->made->pdata[i - 1]);
    g_ptr_array_unref(site->made);
    g_free(site->path);
    g_free(site);
}

const char *site_path(const Site *site)
{
    return site->path;
}

static bool sync_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    AUTO_CLOSE int fd = fs_open_folder(AT_FDCWD, parent);
    return fd >= 0 && fs_sync(fd);
}

static bool make_folder(Site *site, const char *path, gid_t group, GError **error)
{
    if (fs_exists(AT_FDCWD, path))
        return true;
    AUTO_CLOSE int fd = fs_create_folder(AT_FDCWD, path, group);
    if (fd >= 0)
        g_ptr_array_add(site->made, g_strdup(path));
    return (fd >= 0 && sync_parent(path)) || fail_errno(error, "cannot make %s", path);
}

static gid_t group_of(const Site *site)
{
    Stamp stamp;
    return stamp_path(site->path, &stamp) ? stamp.group : USUAL_GROUP;
}

const char *site_make_folders(Site *site, GError **error)
{
    for (const char *end = site->path; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *step = g_strndup(site->path, (size_t)(end - site->path));
        if (!make_folder(site, step, USUAL_GROUP, error))
            return NULL;
    }
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, site->path);
    const char *name = folder_name_of(folder, PLACE_REQUEST);
    g_autofree char *path = g_build_filename(site->path, name, NULL);
    return make_folder(site, path, group_of(site), error) ? name : NULL;
}

static bool holds(const char *path, const char *text)
{
    AUTO_CLOSE int fd = fs_open(AT_FDCWD, path, O_RDONLY);
    g_autoptr(GBytes) bytes = fd < 0 ? NULL : plain_text_read(fd, PLAIN_TEXT_LIMIT, NULL);
    g_autoptr(Secret) found = bytes ? plain_text_decode(bytes, NULL) : NULL;
    return g_strcmp0(found, text) == 0;
}

bool site_add_file(Site *site, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(site->path, name, NULL);
    if (fs_exists(AT_FDCWD, path))
        return holds(path, text) || fail(error, "%s exists; move it away first", path);

    g_autofree char *staged = g_build_filename(site->path, ".smm-init-XXXXXX", NULL);
    AUTO_CLOSE int fd = g_mkstemp_full(staged, O_WRONLY | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return fail_errno(error, "cannot write %s", path);
    g_ptr_array_add(site->made, g_strdup(staged));
    /* This user may be outside the folder's group. */
    G_GNUC_UNUSED int ignored = fchown(fd, (uid_t)-1, group_of(site));
    if (!fs_write_at(fd, span_of(text), 0) || !fs_sync(fd) ||
        !fs_rename(AT_FDCWD, staged, AT_FDCWD, path))
        return fail_errno(error, "cannot write %s", path);
    g_ptr_array_add(site->made, g_strdup(path));
    return sync_parent(path) || fail_errno(error, "cannot write %s", path);
}

void site_keep(Site *site)
{
    g_ptr_array_set_size(site->made, 0);
}
