#include "config/treating.h"

#include "config/blocks.h"
#include "config/findings.h"
#include "config/routing.h"
#include "format/hl7_format.h"
#include "transform/routes.h"

bool field_treating(Sketch *sketch, Span value, G_GNUC_UNUSED void *field, GError **error)
{
    g_autofree char *text = NULL;
    return field_text(sketch, value, &text, error);
}

static void refuse_hl7_keys(const Sketch *sketch)
{
    const Block *block = sketch->block;
    const Entry *entry = block_get(block, "RXA Filter Facility Id");
    for (unsigned i = 0; !entry && i < block->items->len; i++)
        if (g_array_index(block->items, Entry, i).key->parse == field_rule)
            entry = &g_array_index(block->items, Entry, i);
    if (entry)
        findings_add(sketch->settings->faults, entry->line,
                     "%s is for HL7 only, and the Format is %s; use a Stylesheet or Routes",
                     entry->key->name, sketch->settings->format->name);
}

static bool read_key_path(const Sketch *first, Span value, GError **error)
{
    const Format *format = first->settings->format;
    if (!format->check_path)
        return fail(error, "names a field, but the format %s has none", format->name);
    char *path = first->settings->treatment.key_path = span_dup(value);
    return format->check_path(path, error);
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
    if (first->settings->format != &hl7_format)
        for (unsigned i = 0; i < sketches->len; i++)
            refuse_hl7_keys(sketches->pdata[i]);
    read_key(first, "Ordering Key", read_key_path);
    routing_read(sketches);
}

void treating_clear(Treatment *treatment)
{
    g_free(treatment->key_path);
    g_clear_pointer(&treatment->routes, routes_free);
}
