/* An open connection folder and the folders in it. */
#pragma once

#include "util/error.h"
#include "util/stamp.h"

typedef enum {
    PLACE_REQUEST,
    PLACE_BACKUP,
    PLACE_SENT,
    PLACE_RESPONSE,
    PLACE_UPDATE,
    PLACE_HISTORY,
    PLACE_STATE,
    /* Private folders from which a file can be renamed into request/ or backup/. */
    PLACE_REQUEST_STAGE,
    PLACE_BACKUP_STAGE,
    PLACE_COUNT,
} Place;

typedef struct {
    int fd;
    gid_t group;
    int places[PLACE_COUNT]; /* -1 until opened */
    const char *names[PLACE_COUNT];
    bool requests_are_local;
    bool has_new_places;
    bool read_only; /* the caller's to set: nothing is then created, or opened to be written */
} Folder;

/* Opens only the folder itself. On failure, the error's code is an errno. */
bool folder_open(Folder *folder, const char *path, GError **error) MUST_CHECK;
void folder_close(Folder *folder);

/* What a place is called in this folder, whether or not it is there. */
const char *folder_name_of(int folder, Place place);

/* Opens a place unless it is open, creating it if need be. spool_sync() makes that durable. */
bool folder_open_place(Folder *folder, Place place, GError **error) MUST_CHECK;
bool folder_open_all_places(Folder *folder, GError **error) MUST_CHECK;

/* Whether the open places are still the ones that their names lead to. */
bool folder_is_in_place(const Folder *folder, const char *path);
