/* What `smm check` has to say about one connection. */
#pragma once

#include "config/settings.h"

/* Adds at least one line to `report`, and returns whether all is well. With `connect`, it blocks
 * while each destination and polled source is tried. Several threads may call it at once. */
bool check_connection(const char *path, bool connect, GString *report);

/* The same, with settings that are loaded already. */
bool check_settings(const char *path, const Settings *settings, bool connect, GString *report);

/* Adds one line, whatever bytes the arguments hold. */
void check_say(GString *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
