/* One step of the search for connections: a look at one folder. */
#pragma once

#include "daemon/watch.h"
#include "util/stamp.h"

typedef enum {
    FOUND_NO_CHANGE,
    FOUND_SUBFOLDERS, /* perhaps none */
    FOUND_CONNECTION,
    FOUND_NOTHING, /* no folder is there */
    FOUND_ERROR,
} Found;

typedef struct {
    Found found;
    int error;
    GPtrArray *subfolders; /* full paths; NULL for none */
    char *near_miss;       /* the path of a file that was probably meant as a config */
} Sighting;

/* Puts `watch` on the folder, then looks. `listed` carries over from one call to the next, to save
 * listing a folder that has not changed; zero it to force a listing. Follows no last symlink. */
Sighting search_folder(const char *path, Watch *watch, Stamp *listed);

/* The result for a look that failed with this errno. */
Sighting sighting_failure(int error);

/* For a person: why the look at a root, or at a folder under one, failed. */
char *sighting_explain(const Sighting *sighting, bool is_root);

/* What to do when no connection was found. `near_miss` may be NULL. */
char *search_advice(const char *near_miss);

void sighting_clear(Sighting *sighting);
