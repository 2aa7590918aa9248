/* What a config says of its folder's place among others. Unlike settings_load(), this compiles no
 * stylesheet and opens no key store, and it works beside most faults. */
#pragma once

#include "format/format.h"

/* Never NULL. */
const Format *glance_at_format(const char *connection);

/* The real paths of the folders that its routes name, each once. */
GPtrArray *glance_at_targets(const char *connection);

/* The path of the folder that a connection's routes call `name`: a real one, if it is there. */
char *target_path(const char *connection, const char *name);
