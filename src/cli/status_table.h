/* Facts, laid out for a terminal of 100 columns. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* `all` holds at least one Facts. */
void status_table_append(GString *out, const GPtrArray *all, bool colour);

/* Such as "45s", "12m", "5h" or "3d". */
char *status_duration(int64_t duration);

/* Whether `fd` is a terminal that can do more than print lines. */
bool status_has_screen(int fd);
