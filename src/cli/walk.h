/* Finds the connections under some roots as the daemon would, but in one blocking pass. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *connections; /* real paths, in order, each once */
    GPtrArray *near_misses; /* files outside any connection that were probably meant as configs */
    GPtrArray *troubles;    /* a sentence for each place that could not be searched */
} Inventory;

/* `roots` ends with NULL. Writes nothing. */
Inventory *walk_roots(const char *const *roots);
void inventory_free(Inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_free)
