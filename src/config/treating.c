#include "config/treating.h"

#include "config/findings.h"
#include "config/folder_shelf.h"
#include "config/routing.h"
#include "config/sketch.h"
#include "config/values.h"
#include "transform/routes.h"
#include "transform/schemas.h"
#include "transform/stylesheet.h"

static void refuse_rules(const Sketch *sketch)
{
    const Block *block = sketch->block;
    const Entry *entry = block_get(block, "RXA Filter Facility Id");
    if (!entry)
        entry = block_first_item(block, "Custom Transformations");
    if (entry)
        findings_add(sketch->settings->faults, entry->line,
                     "%s is for HL7 only, and the Format is %s; use a Stylesheet or Routes",
                     entry->key->name, sketch->settings->format->name);
}

static bool read_key_path(const Sketch *first, Span value, GError **error)
{
    const Format *format = first->settings->format;
    char *path = first->settings->treatment.key_path = span_dup(value);
    return format->check_path(path, error);
}

static bool open_shelf(const Sketch *first, GError **error)
{
    Settings *settings = first->settings;
    if (!settings->format->to_xml)
        return fail(error, "works on XML, and the format %s has no XML form",
                    settings->format->name);
    if (destination_is_inbox(first->destination))
        return fail(error, "has no effect without a Type, since files stay in request/ as they "
                           "came; use \"Type: ROUTE\", with a route to an inbox");
    if (!settings->treatment.shelf)
        settings->treatment.shelf = folder_shelf_new(first->trust.folder, settings->inputs);
    return true;
}

static bool read_schemas(const Sketch *first, Span value, GError **error)
{
    Treatment *treatment = &first->settings->treatment;
    if (!open_shelf(first, error))
        return false;
    treatment->schemas = schemas_new();
    g_auto(GStrv) items = value_list(value);
    for (char **item = items; *item; item++) {
        g_autofree char *name = value_path(span_of(*item));
        if (!schemas_add(treatment->schemas, treatment->shelf, name, error))
            return false;
    }
    folder_shelf_forget(treatment->shelf);
    return *items || fail(error, "names no file");
}

static bool read_stylesheet(const Sketch *first, Span value, GError **error)
{
    Treatment *treatment = &first->settings->treatment;
    if (!open_shelf(first, error))
        return false;
    g_autofree char *name = value_path(value);
    treatment->stylesheet =
        stylesheet_new(treatment->shelf, name, first->settings->max_message_size, error);
    folder_shelf_seal(treatment->shelf);
    return treatment->stylesheet != NULL;
}

static void read_key(const Sketch *first, const char *name,
                     bool (*read)(const Sketch *first, Span value, GError **error))
{
    const Entry *entry = block_get(first->block, name);
    g_autoptr(GError) error = NULL;
    if (entry && !read(first, entry->value, &error))
        findings_add(first->settings->faults, entry->line, "%s %s", name, error->message);
}

void treating_read(const GPtrArray *sketches)
{
    const Sketch *first = sketches->pdata[0];
    if (!first->settings->format)
        return;
    if (!first->settings->format->takes_rules)
        for (unsigned i = 0; i < sketches->len; i++)
            refuse_rules(sketches->pdata[i]);
    read_key(first, "Ordering Key", read_key_path);
    read_key(first, "Schema", read_schemas);
    read_key(first, "Stylesheet", read_stylesheet);
    routing_read(sketches);
}

void treating_clear(Treatment *treatment)
{
    g_free(treatment->key_path);
    g_clear_pointer(&treatment->schemas, schemas_free);
    g_clear_pointer(&treatment->stylesheet, stylesheet_free);
    g_clear_pointer(&treatment->routes, routes_free);
    g_clear_pointer(&treatment->shelf, folder_shelf_free);
}
