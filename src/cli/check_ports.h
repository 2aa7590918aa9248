/* Whether the folders that listen can all do so at once. */
#pragma once

#include "config/settings.h"

/* `listeners` holds the Settings of such folders, none with a fault. Adds a line to `report` for
 * each that clashes with an earlier one, and returns whether there is none. */
bool check_ports(const GPtrArray *listeners, GString *report);
