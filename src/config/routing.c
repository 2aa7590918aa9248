#include "config/routing.h"

#include "config/findings.h"
#include "config/neighbours.h"
#include "config/own_keys.h"
#include "config/plain_text.h"
#include "transform/routes.h"

typedef struct {
    const Sketch *first;
    Neighbours *neighbours;
    const Format *leaving; /* NULL if a stylesheet decides */
} Routing;

/* UTF-8 and utf8 are one. */
static bool same_charset(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "-_");
        b += strspn(b, "-_");
        if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return *a == *b;
    }
}

static bool check_fit(const Routing *routing, const Neighbour *target, GError **error)
{
    const Settings *settings = routing->first->settings;
    if (!target->format)
        return routing->leaving || fail(error, "has no Format that smm knows; mend its config");
    if (routing->leaving && !format_takes(target->format, routing->leaving))
        return fail(error,
                    "has the Format %s, and cannot take %s; change its Format, or add a Stylesheet "
                    "here",
                    target->format->name, routing->leaving->name);
    const char *ours = settings->format->uses_charset ? settings->charset : "UTF-8";
    const char *theirs = target->charset ? target->charset : "UTF-8";
    return !target->format->uses_charset || same_charset(ours, theirs) ||
           fail(error, "has the Charset %s, and would misread %s in %s; give both the same", theirs,
                target->format->name, ours);
}

static bool check_way(const Routing *routing, Neighbour *target, GError **error)
{
    g_autofree char *loop = neighbours_loop(routing->neighbours, target);
    g_autofree char *shown = loop ? text_printable(loop) : NULL;
    return !loop || fail(error, "makes a loop: %s", shown);
}

static bool lies_inside(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

static const Target *find_target(const Routing *routing, unsigned line, const char *name)
{
    Settings *settings = routing->first->settings;
    g_autofree char *shown = text_printable(name);
    g_autoptr(GError) error = NULL;
    Neighbour *target = neighbours_find(routing->neighbours, name, &error);
    if (!target || !check_way(routing, target, &error) || !check_fit(routing, target, &error)) {
        findings_add(settings->faults, line, "Routes names \"%.200s\", which %s%s", shown,
                     error->message,
                     target || strchr(name, '/') ? "" : "; a folder beside this one is ../NAME");
        return NULL;
    }
    if (lies_inside(target->path, routing->first->trust.folder))
        findings_add(settings->warnings, line,
                     "\"%.200s\" lies inside this connection, so smm serves it only if it is named "
                     "as a root; move it beside this folder",
                     shown);
    return routes_target(settings->treatment.routes, name, target->path,
                         target->format ? target->format : routing->leaving);
}

static bool read_line(const Routing *routing, const Entry *item, GError **error)
{
    Span condition;
    g_autoptr(GPtrArray) folders = route_folders(item, &condition, error);
    if (!folders)
        return false;
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    for (unsigned i = 0; i < folders->len; i++) {
        const Target *target = find_target(routing, item->line, folders->pdata[i]);
        if (target)
            g_ptr_array_add(targets, (Target *)target);
    }
    return routes_add(routing->first->settings->treatment.routes, item->line,
                      plain_text_trim(condition), routing->leaving, targets, error);
}

static void read_lines(const Sketch *first)
{
    Settings *settings = first->settings;
    g_assert(settings->format);
    g_autoptr(Neighbours) neighbours = neighbours_new(first->trust.folder, settings->inputs);
    Routing routing = {first, neighbours,
                       block_get(first->block, "Stylesheet") ? NULL : settings->format};
    settings->treatment.routes = routes_new();
    for (unsigned i = 0; i < first->block->items->len; i++) {
        const Entry *item = &g_array_index(first->block->items, Entry, i);
        g_autoptr(GError) error = NULL;
        /* field_read_later() has spoken of what is not UTF-8. */
        if (entry_is_route(item) &&
            g_utf8_validate_len(item->value.data, item->value.length, NULL) &&
            !read_line(&routing, item, &error))
            findings_add(settings->faults, item->line, "Routes %s", error->message);
    }
}

/* own_keys_check() has spoken of routes in a block whose Type takes none. */
static void check_block(const Sketch *sketch, bool is_first, bool has_routes)
{
    GPtrArray *faults = sketch->settings->faults;
    const Transport *transport = sketch->destination->transport;
    const Entry *stray = is_first ? NULL : block_first_item(sketch->block, "Routes");
    bool takes_routes = transport && own_keys_have(transport->keys, "Routes");
    unsigned type_line = block_line_of(sketch->block, "Type");
    if (stray)
        findings_add(faults, stray->line,
                     "Routes are for the whole folder; move them to the first block");
    if (takes_routes && !has_routes)
        findings_add(faults, type_line,
                     "Type: %s needs a line \"Routes:\", and under it lines such as "
                     "\"+ * -> ../archive\"",
                     transport->name);
    else if (!takes_routes && has_routes && !is_first)
        findings_add(faults, type_line,
                     "Routes are for the whole folder, so each block needs the Type of the first");
}

void routing_read(const GPtrArray *sketches)
{
    const Sketch *first = sketches->pdata[0];
    GPtrArray *faults = first->settings->faults;
    const Entry *route = block_first_item(first->block, "Routes");
    for (unsigned i = 0; i < sketches->len; i++)
        check_block(sketches->pdata[i], i == 0, route != NULL);
    if (route && first->trust.confined)
        findings_add(faults, route->line,
                     "others can change this config, so it may not write to other folders; give "
                     "it to root or smm's user, with mode 0640");
    else if (route)
        read_lines(first);
}
