/* Reads `Source Table` with the keys that describe it, and `Source Tables`, whose tables start from
 * those keys. */
#pragma once

#include "config/keys.h"

/* After the first block has been read. Does nothing for a source that does not take these keys. */
void source_tables_read(const Sketch *first);

bool field_relay(Sketch *sketch, Span value, void *field, GError **error);
