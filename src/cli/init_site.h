/* The folder that `smm init` is making. All that is made can be taken away again. */
#pragma once

#include "util/error.h"

typedef struct Site Site;

/* Makes nothing yet. Refuses a place that is a connection, is inside one or has one inside it. */
Site *site_new(const char *path, GError **error);

/* Removes what was made, unless site_keep() was called. */
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* The real path. */
const char *site_path(const Site *site);

/* Makes the folder, any above it, and request/, as far as they are missing. Returns the name of the
 * request folder, or NULL. */
const char *site_make_folders(Site *site, GError **error);

/* Adds a file with mode 0640, which appears whole. Never replaces one, but is content to find the
 * same text there. */
MUST_CHECK bool site_add_file(Site *site, const char *name, const char *text, GError **error);

void site_keep(Site *site);
