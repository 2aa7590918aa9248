#include "report/glance.h"

#include "config/inputs.h"
#include "config/neighbours.h"
#include "config/values.h"

#include <stdlib.h>

char *target_path(const char *connection, const char *name)
{
    g_autofree char *named = inputs_full_path(connection, name);
    char *real = realpath(named, NULL);
    return real ? real : g_canonicalize_filename(named, "/");
}

static void add_targets(GPtrArray *paths, const Neighbour *router)
{
    for (unsigned i = 0; i < router->onward->len; i++) {
        g_autofree char *name = value_path(plain_text_trim(span_of(router->onward->pdata[i])));
        g_autofree char *path = target_path(router->path, name);
        if (!g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
}

/* `targets` may be NULL. */
static const Format *glance(const char *connection, GPtrArray *targets)
{
    g_autoptr(GPtrArray) inputs = inputs_new();
    g_autoptr(Neighbours) all = neighbours_new("/", inputs);
    const Neighbour *folder = neighbours_find(all, connection, NULL);
    if (folder && targets)
        add_targets(targets, folder);
    return folder && folder->format ? folder->format : formats[0];
}

const Format *glance_at_format(const char *connection)
{
    return glance(connection, NULL);
}

GPtrArray *glance_at_targets(const char *connection)
{
    GPtrArray *targets = g_ptr_array_new_with_free_func(g_free);
    glance(connection, targets);
    return targets;
}
