#include "config/own_keys.h"

#include "config/findings.h"
#include "config/words.h"

bool own_keys_have(const char *const *keys, const char *name)
{
    return keys && g_strv_contains(keys, name);
}

/* The item of `keys` that stands for the entry, or NULL. */
static const char *find(const char *const *keys, const Entry *entry)
{
    const char *name = key_plain(entry->key)->name;
    for (; keys && *keys; keys++) {
        const char *rest = g_str_has_prefix(*keys, name) ? *keys + strlen(name) : NULL;
        if (rest && (!*rest || (*rest == ':' && word_is(entry->value, rest + 1))))
            return *keys;
    }
    return NULL;
}

/* The rows whose own an entry is. */
typedef struct {
    const Entry *entry;
    const char *item;
    GString *lines; /* that would choose one of them */
} Owners;

static void consider(Owners *owners, const char *key, const char *row, const char *const *keys)
{
    const char *item = find(keys, owners->entry);
    if (item) {
        g_string_append_printf(owners->lines, "%s\"%s: %s\"", owners->item ? " or " : "", key, row);
        owners->item = item;
    }
}

/* The Java SMM passes over such a line, so in a config that could be one of its own, the line
 * counts as an unknown key, and does not stop the sending. */
static bool may_be_a_note(const Sketch *sketch, const Entry *entry)
{
    return !sketch->settings->receiving.source && !sketch->destination->transport->keys &&
           !(entry->key->flags & KEY_LIST);
}

static void check_entry(const Sketch *sketch, const Entry *entry)
{
    const Source *source = sketch->settings->receiving.source;
    if (entry->value.length == 0 || find(sketch->destination->transport->keys, entry) ||
        (source && find(source->keys, entry)))
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    Owners owners = {.entry = entry, .lines = lines};
    for (size_t i = 0; transport_at(i); i++)
        consider(&owners, "Type", transport_at(i)->name, transport_at(i)->keys);
    for (size_t i = 0; source_at(i); i++)
        consider(&owners, "Source", source_at(i)->name, source_at(i)->keys);
    if (!owners.item)
        return;
    g_autofree char *sentence =
        g_strdup_printf("%s has no effect without %s; set that, or remove this line",
                        entry->key->file_for ? entry->key->name : owners.item, lines->str);
    Settings *settings = sketch->settings;
    bool is_note = may_be_a_note(sketch, entry);
    findings_add(is_note ? settings->warnings : settings->faults, entry->line, "%s", sentence);
    if (is_note)
        findings_add(settings->unknown_keys, entry->line, "%s", sentence);
}

void own_keys_check(const Sketch *sketch)
{
    const Block *block = sketch->block;
    const Entry *source = block_get(block, "Source");
    /* A faulty Type or Source has been named already. */
    if (!sketch->destination->transport ||
        (source && !sketch->settings->receiving.source && !word_is(source->value, "none")))
        return;
    for (unsigned i = 0; i < block->entries->len; i++)
        check_entry(sketch, &g_array_index(block->entries, Entry, i));
    for (size_t i = 0; key_at(i); i++) {
        const Entry *item =
            key_at(i)->flags & KEY_LIST ? block_first_item(block, key_at(i)->name) : NULL;
        if (item)
            check_entry(sketch, item);
    }
}
