/* A look into the tray of a folder that nobody serves. It creates and changes no file. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* How many messages follow the one numbered `taken`; 0 if the tray cannot be read. */
uint64_t tray_peek(const char *folder, uint64_t taken);

/* Of one that is kept for ever; empty if it is unknown, or the tray cannot be read. */
GString *tray_peek_at_bookmark(const char *folder, const char *key);
