#include "spool/folder.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>

#define STATE_NAME ".smm"

static const struct {
    const char *name;
    const char *other_name; /* the Java SMM took either */
} spellings[PLACE_COUNT] = {
    [PLACE_REQUEST] = {"request", "requests"},
    [PLACE_BACKUP] = {"backup", NULL},
    [PLACE_SENT] = {"sent", NULL},
    [PLACE_RESPONSE] = {"response", "responses"},
    [PLACE_UPDATE] = {"update", "updates"},
    [PLACE_HISTORY] = {"history", NULL},
    [PLACE_STATE] = {STATE_NAME, NULL},
    [PLACE_REQUEST_STAGE] = {STATE_NAME, NULL},
    [PLACE_BACKUP_STAGE] = {STATE_NAME, NULL},
};

bool folder_open(Folder *folder, const char *path, GError **error)
{
    *folder = (Folder){.fd = fs_open_folder(AT_FDCWD, path)};
    for (int place = 0; place < PLACE_COUNT; place++)
        folder->places[place] = -1;
    Stamp stamp;
    if (folder->fd < 0 || !stamp_fd(folder->fd, &stamp)) {
        fs_close(&folder->fd);
        return fail_errno(error, "cannot open the folder");
    }
    folder->group = stamp.group;
    return true;
}

void folder_close(Folder *folder)
{
    for (int place = 0; place < PLACE_COUNT; place++)
        fs_close(&folder->places[place]);
    fs_close(&folder->fd);
}

static bool same_mount(int a, int b)
{
    Stamp first, second;
    return stamp_fd(a, &first) && stamp_fd(b, &second) && first.device == second.device &&
           first.mount == second.mount;
}

static int parent_of(const Folder *folder, Place place)
{
    if (place != PLACE_REQUEST_STAGE && place != PLACE_BACKUP_STAGE)
        return folder->fd;
    int target = folder->places[place == PLACE_REQUEST_STAGE ? PLACE_REQUEST : PLACE_BACKUP];
    return same_mount(target, folder->places[PLACE_STATE]) ? folder->fd : target;
}

const char *folder_name_of(int folder, Place place)
{
    const char *name = spellings[place].name;
    const char *other_name = spellings[place].other_name;
    return other_name && !fs_exists(folder, name) && fs_exists(folder, other_name) ? other_name
                                                                                   : name;
}

bool folder_open_place(Folder *folder, Place place, GError **error)
{
    if (folder->places[place] >= 0)
        return true;
    int parent = parent_of(folder, place);
    const char *name = folder_name_of(parent, place);
    AUTO_CLOSE int fd = fs_open_folder(parent, name);
    if (fd < 0 && errno == ENOENT && !folder->read_only) {
        fd = fs_create_folder(parent, name, folder->group);
        folder->has_new_places = true;
        if (fd < 0)
            return fail_errno(error, "cannot create %s/", name);
    }
    if (fd < 0 && (errno == ELOOP || errno == ENOTDIR))
        return fail(error, "%s is a symlink or a file; make it a real folder, or a mount", name);
    if (fd < 0)
        return fail_errno(error, "cannot open %s/", name);

    if (place == PLACE_REQUEST)
        folder->requests_are_local = fs_is_local(fd);
    folder->names[place] = name;
    folder->places[place] = g_steal_fd(&fd);
    return true;
}

bool folder_open_all_places(Folder *folder, GError **error)
{
    for (int place = 0; place < PLACE_COUNT; place++)
        if (!folder_open_place(folder, place, error))
            return false;
    return true;
}

static bool leads_to(int parent, const char *name, int fd)
{
    Stamp named, opened;
    return stamp_at(parent, name, &named) && stamp_fd(fd, &opened) &&
           stamp_same_file(&named, &opened);
}

bool folder_is_in_place(const Folder *folder, const char *path)
{
    for (int place = 0; place <= PLACE_STATE; place++)
        if (folder->places[place] >= 0 &&
            !leads_to(folder->fd, folder->names[place], folder->places[place]))
            return false;
    return leads_to(AT_FDCWD, path, folder->fd);
}
