#include "report/walk.h"

#include "daemon/root.h"
#include "daemon/tree.h"

typedef struct {
    Inventory *inventory;
    GHashTable *seen;
    GPtrArray *next; /* the folders of the level below; `seen` owns them */
} Walk;

static void note_subfolders(Walk *walk, const GPtrArray *paths)
{
    for (unsigned i = 0; paths && i < paths->len; i++) {
        if (g_hash_table_contains(walk->seen, paths->pdata[i]))
            continue;
        char *path = g_strdup(paths->pdata[i]);
        g_hash_table_add(walk->seen, path);
        g_ptr_array_add(walk->next, path);
    }
}

/* Takes the sentence. */
static void note_trouble(Walk *walk, const char *path, char *sentence)
{
    g_ptr_array_add(walk->inventory->troubles, g_strconcat(path, ": ", sentence, NULL));
    g_free(sentence);
    g_ptr_array_add(walk->inventory->troubled, g_strdup(path));
}

static void enter_root(Walk *walk, const char *root)
{
    Sighting sighting = root_resolve(root);
    if (sighting.error)
        note_trouble(walk, root, sighting_explain(&sighting, true));
    note_subfolders(walk, sighting.subfolders);
    sighting_clear(&sighting);
}

static void enter_folder(Walk *walk, const char *path, unsigned depth)
{
    Sighting sighting = search_folder(path, NULL, &(Stamp){0});
    if (sighting.near_miss)
        g_ptr_array_add(walk->inventory->near_misses, g_steal_pointer(&sighting.near_miss));

    if (sighting.found == FOUND_CONNECTION)
        g_ptr_array_add(walk->inventory->connections, g_strdup(path));
    else if (sighting.found == FOUND_ERROR)
        note_trouble(walk, path, sighting_explain(&sighting, false));
    else if (depth <= TREE_DEPTH_LIMIT)
        note_subfolders(walk, sighting.subfolders);
    else if (sighting.subfolders && sighting.subfolders->len > 0)
        note_trouble(
            walk, path,
            g_strdup("not searched further: it is too far below its root; name it as a root"));
    sighting_clear(&sighting);
}

Inventory *walk_roots(const char *const *roots)
{
    return walk_roots_with_gate(roots, NULL, NULL);
}

Inventory *walk_roots_with_gate(const char *const *roots, WalkGate *may_enter, void *context)
{
    Inventory *inventory = g_new(Inventory, 1);
    inventory->connections = g_ptr_array_new_with_free_func(g_free);
    inventory->near_misses = g_ptr_array_new_with_free_func(g_free);
    inventory->troubles = g_ptr_array_new_with_free_func(g_free);
    inventory->troubled = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = {inventory, seen, g_ptr_array_new()};
    for (; *roots; roots++)
        if (!may_enter || may_enter(context, *roots))
            enter_root(&walk, *roots);

    /* Level by level, so that a folder's depth counts from the nearest root. */
    for (unsigned depth = 1; walk.next->len > 0; depth++) {
        g_autoptr(GPtrArray) level = walk.next;
        walk.next = g_ptr_array_new();
        for (unsigned i = 0; i < level->len; i++)
            if (!may_enter || may_enter(context, level->pdata[i]))
                enter_folder(&walk, level->pdata[i], depth);
    }
    g_ptr_array_unref(walk.next);
    g_ptr_array_sort(inventory->connections, text_compare_pointed_to);
    return inventory;
}

void inventory_free(Inventory *inventory)
{
    g_ptr_array_unref(inventory->connections);
    g_ptr_array_unref(inventory->near_misses);
    g_ptr_array_unref(inventory->troubles);
    g_ptr_array_unref(inventory->troubled);
    g_free(inventory);
}
