/* Finds the connections under some roots as the daemon would, but in one blocking pass. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GPtrArray *connections; /* real paths, in order, each once */
    GPtrArray *near_misses; /* files outside any connection that were probably meant as configs */
    GPtrArray *troubles;    /* a sentence for each place that could not be searched */
    GPtrArray *troubled;    /* the path with which each of those starts, before ": " */
} Inventory;

/* `roots` ends with NULL. Writes nothing. */
Inventory *walk_roots(const char *const *roots);

/* The same, but asks before it touches each root or folder, and passes over those refused. */
typedef bool WalkGate(void *context, const char *path);
Inventory *walk_roots_with_gate(const char *const *roots, WalkGate *may_enter, void *context);

void inventory_free(Inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_free)
