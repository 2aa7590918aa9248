/* smm.ini: the settings that belong to no connection. */
#pragma once

#include "util/error.h"

typedef struct {
    char **roots; /* absolute paths, ending with NULL; none if `[smm] roots` is absent */
} Ini;

/* Errors name the file, and the line where there is one. Call from one thread at a time. */
Ini *ini_load(const char *path, GError **error);
void ini_free(Ini *ini);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ini, ini_free)
