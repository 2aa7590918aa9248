#include "daemon/search.h"

#include "config/settings.h"
#include "util/error.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define WHAT_A_ROOT_IS "name a folder that has an " SETTINGS_NAME ", or one above it"

static bool is_subfolder(DIR *listing, const struct dirent *entry)
{
    /* Only root can read this one, and what fsck leaves there is not to be sent. */
    if (g_str_equal(entry->d_name, "lost+found"))
        return false;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    Stamp stamp;
    return stamp_at(dirfd(listing), entry->d_name, &stamp) && S_ISDIR(stamp.mode);
}

/* Such as smm.config.txt.txt, SMM.Config.txt, smm.config, smm_config.txt or smm.conf. */
static bool is_near_miss(const char *name)
{
    return g_ascii_strncasecmp(name, "smm", 3) == 0 && strcasestr(name, "conf");
}

static Sighting list_subfolders(const char *path, int folder)
{
    g_autoptr(DIR) listing = fs_list(folder);
    if (!listing)
        return sighting_failure(errno);

    Sighting sighting = {FOUND_SUBFOLDERS, .subfolders = g_ptr_array_new_with_free_func(g_free)};
    const struct dirent *entry;
    while ((entry = fs_next_entry(listing))) {
        if (is_subfolder(listing, entry))
            g_ptr_array_add(sighting.subfolders, g_build_filename(path, entry->d_name, NULL));
        else if (!sighting.near_miss && is_near_miss(entry->d_name))
            sighting.near_miss = g_build_filename(path, entry->d_name, NULL);
    }
    int error = errno;
    if (!error)
        return sighting;
    sighting_clear(&sighting);
    return sighting_failure(error);
}

static Sighting look_inside(const char *path)
{
    AUTO_CLOSE int folder = fs_open_folder(AT_FDCWD, path);
    if (folder < 0)
        return sighting_failure(errno);
    Stamp config;
    if (stamp_at(folder, SETTINGS_NAME, &config))
        return (Sighting){.found = FOUND_CONNECTION};
    return errno == ENOENT ? list_subfolders(path, folder) : sighting_failure(errno);
}

Sighting search_folder(const char *path, Watch *watch, Stamp *listed)
{
    Stamp before = *listed;
    Stamp now;
    *listed = (Stamp){0};
    if (!stamp_at(AT_FDCWD, path, &now))
        return sighting_failure(errno);

    bool newly_watched = !watch_is_on(watch, now.inode) && watch_move(watch, path);
    if (!newly_watched && stamp_equal(&now, &before)) {
        *listed = now;
        return (Sighting){.found = FOUND_NO_CHANGE};
    }

    bool conclusive = stamp_is_conclusive(&now);
    Sighting sighting = look_inside(path);
    if (conclusive && sighting.found == FOUND_SUBFOLDERS)
        *listed = now;
    return sighting;
}

Sighting sighting_failure(int error)
{
    bool absent = error == ENOENT || error == ENOTDIR || error == ELOOP;
    return (Sighting){.found = absent ? FOUND_NOTHING : FOUND_ERROR, .error = error};
}

char *sighting_explain(const Sighting *sighting, bool is_root)
{
    g_autoptr(GError) error = NULL;
    errno = sighting->error;
    fail_errno(&error, is_root ? "cannot open this root" : "cannot look for connections here");
    return g_strconcat(error->message, sighting->found == FOUND_NOTHING ? "; " WHAT_A_ROOT_IS : "",
                       NULL);
}

char *search_advice(const char *near_miss)
{
    if (!near_miss)
        return g_strdup(WHAT_A_ROOT_IS "; 'smm init FOLDER' makes one");
    return g_strdup_printf("if %s is meant as a config, rename it to exactly " SETTINGS_NAME,
                           near_miss);
}

void sighting_clear(Sighting *sighting)
{
    g_clear_pointer(&sighting->subfolders, g_ptr_array_unref);
    g_clear_pointer(&sighting->near_miss, g_free);
}
