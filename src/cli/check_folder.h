/* What would keep smm, run by this user, from working in a connection folder. */
#pragma once

#include <glib.h>

/* Sentences that start with a path. Only looks: what smm would create may be missing. */
GPtrArray *check_folder(const char *path);

/* Adds such a sentence for whatever was put beside request/ instead of in it. */
void check_for_strays(const char *path, GPtrArray *sentences);
