/* The files that settings are made from: reading each, and noticing later that it changed. */
#pragma once

#include "config/trust.h"
#include "util/text.h"

typedef struct Input Input;

/* `path` if it is absolute, and otherwise its place in `folder`. */
char *inputs_full_path(const char *folder, const char *path);

/* An empty list of Input. */
GPtrArray *inputs_new(void);

/* Reads the file at `path`, absolute or relative to the folder, and lists it even if that fails.
 * Errors are predicates. */
GBytes *inputs_read(GPtrArray *inputs, Trust trust, const char *path, GError **error);

/* The same with room for 16 MB, as a standard's schema may need. */
GBytes *inputs_read_large(GPtrArray *inputs, Trust trust, const char *path, GError **error);

/* The same for the config itself. Sets `trust->confined` by who can change it. */
GBytes *inputs_read_config(GPtrArray *inputs, Trust *trust, const char *name, GError **error);

/* Lists a file whose content does not matter, and says whether it is there. */
bool inputs_probe(GPtrArray *inputs, const char *folder, const char *path);

/* Any thread may call these, at the same time. */
bool inputs_changed(const GPtrArray *inputs);
int64_t inputs_age(const GPtrArray *inputs);
