#include "config/sketch.h"

#include "config/fields.h"
#include "config/findings.h"
#include "config/own_keys.h"
#include "config/values.h"
#include "transform/rules.h"
#include "transport/inbox.h"

#define USUAL_BATCH_BYTES ((size_t)1 << 20)

void sketch_apply_defaults(Sketch *sketch, KeyFlags owner)
{
    for (size_t i = 0; key_at(i); i++)
        if (key_at(i)->fallback && key_at(i)->flags & owner)
            key_apply(key_at(i), sketch, span_of(key_at(i)->fallback), NULL);
}

Sketch *sketch_new(Settings *settings, Trust trust)
{
    Sketch *sketch = g_new(Sketch, 1);
    *sketch = (Sketch){.settings = settings, .destination = g_new0(Destination, 1), .trust = trust};
    sketch->destination->folder = g_strdup(trust.folder);
    keys_unset_strings(KEY_OF_DESTINATION, sketch->destination);
    sketch_apply_defaults(sketch, KEY_OF_DESTINATION);
    return sketch;
}

void destination_free(Destination *destination)
{
    keys_unset_strings(KEY_OF_DESTINATION, destination);
    g_free(destination->folder);
    g_clear_pointer(&destination->rules, rules_free);
    g_free(destination);
}

void sketch_free(Sketch *sketch)
{
    g_clear_pointer(&sketch->destination, destination_free);
    secret_free(sketch->key_store_password);
    g_bytes_unref(sketch->certificate);
    g_bytes_unref(sketch->key);
    g_free(sketch);
}

static void apply(Sketch *sketch, const Entry *entry)
{
    const Key *key = entry->key;
    g_autoptr(GError) error = NULL;
    if ((entry->value.length == 0 && !(key->flags & KEY_TAKES_EMPTY)) ||
        key_apply(key, sketch, entry->value, &error))
        return;
    if (key->flags & KEY_FORGIVING)
        findings_add(sketch->settings->warnings, entry->line, "this line is ignored: %s %s",
                     key->name, error->message);
    else
        findings_add(sketch->settings->faults, entry->line, "%s %s", key->name, error->message);
}

/* For lines that can be read, but may not do what their writer meant. */
static void check_intent(const Sketch *sketch, const Entry *entry)
{
    const Key *key = entry->key;
    bool yes = true;
    if (key->parse == field_present && value_yes_no(entry->value, &yes, NULL) && !yes)
        findings_add(sketch->settings->warnings, entry->line,
                     "%s is on whenever its line is there, whatever the value; remove the line to "
                     "turn it off",
                     key->name);
    if (key->file_for && entry->value.length > 0 &&
        block_get(sketch->block, key->file_for->name) != entry)
        findings_add(sketch->settings->faults, entry->line, "%s and %s are both set; remove one",
                     key->name, key->file_for->name);
}

/* The latest earlier block to say anything of a password, or NULL. */
static const Block *password_giver(const GPtrArray *blocks, unsigned index)
{
    for (unsigned i = index + 1; i-- > 0;) {
        const Block *block = blocks->pdata[i];
        if (block_mentions(block, "Password") || block_get(block, "Password"))
            return i < index ? block : NULL;
    }
    return NULL;
}

static bool has_same_host(const Sketch *sketch, const Block *other)
{
    const Entry *url = block_get(other, "URL");
    g_autoptr(Sketch) theirs = sketch_new(sketch->settings, sketch->trust);
    if (!url || !key_apply(url->key, theirs, url->value, NULL))
        return false;
    g_autofree char *own_host = value_url_host(span_of(sketch->destination->url));
    g_autofree char *their_host = value_url_host(span_of(theirs->destination->url));
    return own_host && their_host && g_ascii_strcasecmp(own_host, their_host) == 0;
}

static void carry_password(Sketch *sketch, const Block *giver)
{
    const Entry *password = giver ? block_get(giver, "Password") : NULL;
    if (!password)
        return;
    if (has_same_host(sketch, giver))
        apply(sketch, password);
    else
        findings_add(sketch->settings->warnings, sketch->block->line,
                     "this block has no Password, and that of line %u does not carry over to "
                     "another host; add a line \"Password:\", empty if it needs none",
                     password->line);
}

void sketch_read(Sketch *sketch, const GPtrArray *blocks, unsigned index)
{
    const Block *block = sketch->block = blocks->pdata[index];
    for (unsigned i = 0; i < block->entries->len; i++) {
        const Entry *entry = &g_array_index(block->entries, Entry, i);
        if (index == 0 || !(entry->key->flags & KEY_OF_FOLDER))
            apply(sketch, entry);
        check_intent(sketch, entry);
    }
    for (unsigned i = 0; i < block->items->len; i++)
        apply(sketch, &g_array_index(block->items, Entry, i));
    carry_password(sketch, password_giver(blocks, index));
    if (index == 0 && block_get(block, "Source") && !block_get(block, "Type"))
        sketch->destination->transport = &inbox_transport;
    own_keys_check(sketch);
}

bool destination_is_inbox(const Destination *destination)
{
    return destination->transport == &inbox_transport;
}

void sketch_check_unused(Sketch *sketch, const Block *block)
{
    for (unsigned i = 0; i < block->entries->len; i++) {
        const Entry *entry = &g_array_index(block->entries, Entry, i);
        if (entry->key->flags & KEY_ALWAYS_CHECKED)
            apply(sketch, entry);
    }
}

/* What a stylesheet makes is known only message by message. */
static bool check_format(const Sketch *sketch, const char **key, GError **error)
{
    const Destination *to = sketch->destination;
    g_autoptr(GError) why = NULL;
    *key = "Type";
    return sketch->settings->treatment.stylesheet ||
           transport_check_format(to->transport, to->format, &why) ||
           fail(error, "%s; choose another Type or Format, or add a Stylesheet that converts them",
                why->message);
}

static bool check_batches(const Sketch *sketch, const char **key, GError **error)
{
    Destination *to = sketch->destination;
    bool takes_many = to->transport->batch_size > 1;
    *key = "Batch Size";
    if (!takes_many && (to->batch_size > 1 || to->batch_bytes))
        return fail(error,
                    "Type %s sends one message at a time; remove Batch Size, and see "
                    "Concurrency",
                    to->transport->name);
    if (takes_many && sketch->settings->concurrency > 1)
        findings_add(sketch->settings->warnings, sketch->block->line,
                     "Concurrency has no effect, as Type %s takes many messages at once, in order",
                     to->transport->name);
    if (takes_many)
        sketch->settings->concurrency = 1;
    to->batch_size = to->batch_size ? to->batch_size : to->transport->batch_size;
    to->batch_bytes = to->batch_bytes ? to->batch_bytes : to->transport->batch_bytes;
    to->batch_bytes = to->batch_bytes ? to->batch_bytes : USUAL_BATCH_BYTES;
    *key = NULL;
    return true;
}

void sketch_check_transport(const Sketch *sketch)
{
    const char *key = NULL;
    g_autoptr(GError) error = NULL;
    const Destination *to = sketch->destination;
    if (!check_format(sketch, &key, &error) || !check_batches(sketch, &key, &error) ||
        !to->transport->check(to, &key, &error))
        findings_add(sketch->settings->faults, block_line_of(sketch->block, key), "%s",
                     error->message);
}
