#include "transform/routes.h"

#include "format/file_format.h"
#include "transform/condition.h"

#define ARROW "->"
#define DROP "drop"

typedef struct {
    unsigned line;
    Condition *condition;
    GPtrArray *targets;
} Route;

struct Routes {
    GPtrArray *lines;    /* of Route */
    GHashTable *targets; /* by real path */
    bool read_messages;
};

static void route_free(void *pointer)
{
    Route *route = pointer;
    condition_free(route->condition);
    g_ptr_array_unref(route->targets);
    g_free(route);
}

static void target_free(void *pointer)
{
    Target *target = pointer;
    g_free(target->name);
    g_free(target->path);
    g_free(target);
}

Routes *routes_new(void)
{
    Routes *routes = g_new0(Routes, 1);
    routes->lines = g_ptr_array_new_with_free_func(route_free);
    routes->targets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, target_free);
    return routes;
}

void routes_free(Routes *routes)
{
    g_ptr_array_unref(routes->lines);
    g_hash_table_unref(routes->targets);
    g_free(routes);
}

GPtrArray *route_split(Span line, Span *condition, GError **error)
{
    /* The last, since a value may hold an arrow too. */
    const char *arrow = g_strrstr_len(line.data, (gssize)line.length, ARROW);
    if (!arrow) {
        fail(error, "has a line with no " ARROW "; write \"+ CONDITION " ARROW " FOLDER\"");
        return NULL;
    }
    size_t before = (size_t)(arrow - line.data);
    if (condition)
        *condition = span_trim((Span){line.data, before});

    g_autofree char *list =
        span_dup((Span){arrow + strlen(ARROW), line.length - before - strlen(ARROW)});
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    bool drops = false;
    for (char **name = names; *name; name++) {
        if (g_ascii_strcasecmp(g_strstrip(*name), DROP) == 0)
            drops = true;
        else if (**name)
            g_ptr_array_add(folders, g_strdup(*name));
    }
    if (drops == (folders->len == 0))
        return g_steal_pointer(&folders);
    fail(error, "needs either folders or the word " DROP " after " ARROW);
    return NULL;
}

const Target *routes_target(Routes *routes, const char *name, const char *path,
                            const Format *format)
{
    Target *target = g_hash_table_lookup(routes->targets, path);
    if (!target) {
        target = g_new(Target, 1);
        *target = (Target){.name = g_strdup(name), .path = g_strdup(path), .format = format};
        g_hash_table_insert(routes->targets, target->path, target);
    }
    return target;
}

bool routes_add(Routes *routes, unsigned line, Span condition, const Format *format,
                GPtrArray *targets, GError **error)
{
    Condition *compiled = condition_new(condition, format, error);
    if (!compiled)
        return false;
    Route route = {line, compiled, g_ptr_array_ref(targets)};
    g_ptr_array_add(routes->lines, g_memdup2(&route, sizeof route));
    routes->read_messages |= condition_reads_message(compiled);
    return true;
}

bool routes_read_messages(const Routes *routes)
{
    return routes && routes->read_messages;
}

bool format_takes(const Format *folder, const Format *message)
{
    return folder == message || folder == &file_format;
}

static bool add_targets(const Route *route, const Message *message, GHashTable *seen,
                        GPtrArray *targets, GError **error)
{
    for (unsigned i = 0; i < route->targets->len; i++) {
        Target *target = route->targets->pdata[i];
        if (!format_takes(target->format, message->format))
            return fail(error, "leads to %s, whose Format is %s, but the stylesheet gave %s",
                        target->name, target->format->name, message->format->name);
        if (g_hash_table_add(seen, target))
            g_ptr_array_add(targets, target);
    }
    return true;
}

GPtrArray *routes_match(const Routes *routes, Message *message, GError **error)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_auto(Subject) subject = {.message = message};
    bool matched = false;
    for (unsigned i = 0; i < routes->lines->len; i++) {
        const Route *route = routes->lines->pdata[i];
        bool holds = false;
        if (!condition_test(route->condition, &subject, &holds, error) ||
            (holds && !add_targets(route, message, seen, targets, error))) {
            g_prefix_error(error, "the route on line %u of the config ", route->line);
            return NULL;
        }
        matched |= holds;
    }
    if (matched)
        return g_steal_pointer(&targets);
    fail(error, "no line of Routes matches it; add one, with the target " DROP
                " if such messages are not wanted");
    return NULL;
}
