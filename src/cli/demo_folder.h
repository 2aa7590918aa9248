/* The demo's connection folder, handled as a clinic would: from outside, by its public names. */
#pragma once

#include "source/practice_registry.h"

/* Makes `path`, which must be new or empty, or a temporary folder if it is NULL. Returns its name.
 */
char *demo_folder_make(const char *path, GError **error);

MUST_CHECK bool demo_folder_write(const char *folder, const char *name, const char *text,
                                  GError **error);

/* Makes a connection to the registry. Its config starts with `lines`. */
MUST_CHECK bool demo_folder_configure(const char *folder, PracticeAccess access, const char *lines,
                                      GError **error);

/* Does that, and puts the sample files into request/. */
MUST_CHECK bool demo_folder_fill(const char *folder, PracticeAccess access, GError **error);

/* The names in a folder within it, such as "request" or ".", in order and without dot files. */
GPtrArray *demo_folder_list(const char *folder, const char *within, GError **error);

/* Each Message in the HL7 file `within`/`name`. */
GPtrArray *demo_folder_read(const char *folder, const char *within, const char *name,
                            GError **error);

/* The same for response/`name`, whose ACKs the format's reader would skip. They have no labels. */
GPtrArray *demo_folder_read_replies(const char *folder, const char *name, GError **error);

MUST_CHECK bool demo_folder_remove(const char *folder, GError **error);
