#include "config/neighbours.h"

#include "config/fields.h"
#include "config/inputs.h"
#include "config/values.h"
#include "transform/routes.h"

#include <stdlib.h>

struct Neighbours {
    GPtrArray *inputs;
    GHashTable *known; /* by real path */
    Neighbour *home;
};

bool entry_is_route(const Entry *entry)
{
    return g_str_equal(entry->key->name, "Routes");
}

GPtrArray *route_folders(const Entry *route, Span *condition, GError **error)
{
    GPtrArray *folders = route_split(route->value, condition, error);
    for (unsigned i = 0; folders && i < folders->len; i++) {
        g_autofree char *typed = folders->pdata[i];
        folders->pdata[i] = value_path(plain_text_trim(span_of(typed)));
    }
    return folders;
}

static void neighbour_free(void *pointer)
{
    Neighbour *neighbour = pointer;
    g_free(neighbour->path);
    g_free(neighbour->trouble);
    g_free(neighbour->charset);
    g_ptr_array_unref(neighbour->onward);
    g_free(neighbour);
}

static Neighbour *add(Neighbours *neighbours, const char *path)
{
    Neighbour *neighbour = g_new(Neighbour, 1);
    *neighbour = (Neighbour){.path = g_strdup(path),
                             .format = formats[0],
                             .onward = g_ptr_array_new_with_free_func(g_free)};
    g_hash_table_insert(neighbours->known, neighbour->path, neighbour);
    return neighbour;
}

Neighbours *neighbours_new(const char *folder, GPtrArray *inputs)
{
    Neighbours *neighbours = g_new(Neighbours, 1);
    neighbours->inputs = inputs;
    neighbours->known = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, neighbour_free);
    g_autofree char *real = realpath(folder, NULL);
    neighbours->home = add(neighbours, real ? real : folder);
    return neighbours;
}

void neighbours_free(Neighbours *neighbours)
{
    g_hash_table_unref(neighbours->known);
    g_free(neighbours);
}

static void read_block(Neighbour *neighbour, const Block *block, bool may_route)
{
    neighbour->format = block_format(block);
    const Entry *charset = block_get(block, "Charset");
    if (charset)
        field_charset(NULL, charset->value, (void *)&neighbour->charset, NULL);
    for (unsigned i = 0; may_route && i < block->items->len; i++) {
        const Entry *item = &g_array_index(block->items, Entry, i);
        GPtrArray *folders = entry_is_route(item) ? route_folders(item, NULL, NULL) : NULL;
        if (folders)
            g_ptr_array_extend_and_steal(neighbour->onward, folders);
    }
}

static void read_config(Neighbour *neighbour, GPtrArray *inputs)
{
    Trust trust = {.folder = neighbour->path};
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = inputs_read_config(inputs, &trust, SETTINGS_NAME, &error);
    if (!bytes) {
        neighbour->trouble =
            g_strconcat("is no connection: its " SETTINGS_NAME " ", error->message, NULL);
        return;
    }
    g_autoptr(Secret) text = plain_text_decode(bytes, NULL);
    g_autoptr(GPtrArray) unheard = g_ptr_array_new_with_free_func(g_free);
    Settings theirs = {.faults = unheard, .warnings = unheard, .unknown_keys = unheard};
    g_autoptr(GPtrArray) blocks = blocks_parse(text ? text : "", &theirs);
    if (blocks->len > 0)
        read_block(neighbour, blocks->pdata[0], !trust.confined);
    else
        neighbour->format = NULL;
}

static Neighbour *find(Neighbours *neighbours, const Neighbour *from, const char *name,
                       GError **error)
{
    g_autofree char *named = inputs_full_path(from->path, name);
    g_autofree char *real = realpath(named, NULL);
    if (!real)
        fail_errno(error, "cannot be found");
    /* The folder may come later, or a symlink be pointed elsewhere. */
    g_autofree char *plain = g_canonicalize_filename(named, NULL);
    if (g_strcmp0(real, plain) != 0)
        inputs_probe(neighbours->inputs, named, SETTINGS_NAME);
    if (!real)
        return NULL;

    Neighbour *neighbour = g_hash_table_lookup(neighbours->known, real);
    if (!neighbour) {
        neighbour = add(neighbours, real);
        read_config(neighbour, neighbours->inputs);
    }
    if (!neighbour->trouble)
        return neighbour;
    fail(error, "%s", neighbour->trouble);
    return NULL;
}

Neighbour *neighbours_find(Neighbours *neighbours, const char *name, GError **error)
{
    return find(neighbours, neighbours->home, name, error);
}

static char *name_loop(const Neighbour *home, const Neighbour *last)
{
    g_autoptr(GPtrArray) way = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(way, g_path_get_basename(home->path));
    for (; last; last = last->by)
        g_ptr_array_add(way, g_path_get_basename(last->path));
    GString *text = g_string_new(NULL);
    for (unsigned i = way->len; i-- > 0;)
        g_string_append_printf(text, "%s%s", (const char *)way->pdata[i], i ? " -> " : "");
    return g_string_free(text, false);
}

char *neighbours_loop(Neighbours *neighbours, Neighbour *target)
{
    const Neighbour *home = neighbours->home;
    if (target == home)
        return name_loop(home, home);
    if (target->by)
        return NULL;
    target->by = home;
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_ptr_array_add(reached, target);
    for (unsigned i = 0; i < reached->len; i++) {
        const Neighbour *from = reached->pdata[i];
        for (unsigned j = 0; j < from->onward->len; j++) {
            Neighbour *next = find(neighbours, from, from->onward->pdata[j], NULL);
            if (next && next == home)
                return name_loop(home, from);
            if (next && !next->by) {
                next->by = from;
                g_ptr_array_add(reached, next);
            }
        }
    }
    return NULL;
}
