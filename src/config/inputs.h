/* The files that settings are made from: reading each, and noticing later that it changed. */
#pragma once

#include "config/trust.h"

typedef struct Input Input;

/* `path` if it is absolute, and otherwise its place in `folder`. */
char *inputs_full_path(const char *folder, const char *path);

/* An empty list of Input. */
GPtrArray *inputs_new(void);

/* Reads the file at `path`, absolute or relative to the folder, and lists it even if that fails.
 * Errors are predicates. Sets `*located`, unless NULL, to an O_PATH descriptor that the list owns.
 */
GBytes *inputs_read(GPtrArray *inputs, Trust trust, const char *path, int *located, GError **error);

/* Lists a file whose content does not matter, and says whether it is there. */
bool inputs_probe(GPtrArray *inputs, const char *folder, const char *path);

/* Closes the descriptor that inputs_read() gave for the file listed last. */
void inputs_release_last(GPtrArray *inputs);

/* Any thread may call these, at the same time. */
bool inputs_changed(const GPtrArray *inputs);
int64_t inputs_age(const GPtrArray *inputs);
