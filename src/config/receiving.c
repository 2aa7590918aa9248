#include "config/receiving.h"

#include "config/findings.h"
#include "config/listening.h"
#include "config/outline.h"
#include "config/sketch.h"
#include "config/source_tables.h"
#include "config/values.h"

#define UNUSED G_GNUC_UNUSED

bool field_source(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    size_t index;
    if (word_is(value, "none"))
        return true;
    if (!value_choice(value, source_name_at, &index, error))
        return false;
    *(const Source **)field = source_at(index);
    return true;
}

static const char *replier(size_t index)
{
    static const char *const names[] = {"stored", "destination", "none", NULL};
    return names[index];
}

/* The last is about the destination's reply to smm, and the others about smm's to a sender. */
bool field_reply(Sketch *sketch, Span value, void *field, GError **error)
{
    size_t index;
    if (!value_choice(value, replier, &index, error))
        return false;
    sketch->settings->receiving.reply_from_destination |=
        g_str_equal(replier(index), "destination");
    *(bool *)field = g_str_equal(replier(index), "none");
    return true;
}

bool field_partitions(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    int64_t count;
    if (!value_count(value, MOST_PARTITIONS, &count, error))
        return false;
    *(unsigned *)field = (unsigned)count;
    return true;
}

bool field_timetable(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    return timetable_parse(value, field, error);
}

bool field_max_waiting(UNUSED Sketch *sketch, Span value, void *field, GError **error)
{
    int64_t count;
    if (!value_count(value, INT32_MAX, &count, error))
        return false;
    *(uint64_t *)field = (uint64_t)count;
    return true;
}

void receiving_clear(Settings *settings)
{
    listening_clear(&settings->receiving.access);
    listening_clear(&settings->calls);
    g_clear_pointer(&settings->receiving.sql.tables, g_ptr_array_unref);
}

static bool is_of_access(const Key *key)
{
    return key->offset - offsetof(Settings, receiving.access) < sizeof(Access);
}

static void refuse_keys_without_source(const Sketch *first)
{
    const GArray *entries = first->block->entries;
    for (unsigned i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        const Key *key = key_plain(entry->key);
        bool needs_source = key->flags & KEY_NEEDS_SOURCE ||
                            (key->parse == field_reply && !word_is(entry->value, "none"));
        if (needs_source && entry->value.length > 0 &&
            !(first->destination->called_at && is_of_access(key)))
            findings_add(first->settings->faults, entry->line,
                         "%s has no effect without a source; add a line such as \"Source: %s\"",
                         entry->key->name, source_name_at(0));
    }
}

static bool check_port(const Sketch *first, const char **key, GError **error)
{
    *key = "Listen";
    if (first->trust.confined)
        return fail(error, "others can change this config, so it may not open a port; give it and "
                           "its folder to root or smm's user, and let nobody else write to them");
    if (!listening_read_certificate(first, key, error))
        return false;
    g_autofree char *warning = outline_server_warning(first->settings);
    if (warning)
        findings_add(first->settings->warnings, block_get(first->block, *key)->line, "%s", warning);
    return true;
}

static bool check_listener(const Sketch *first, const char **key, GError **error)
{
    const SourceOptions *options = &first->settings->receiving;
    *key = "Listen";
    if (!options->source->open)
        return fail(error, "Source: %s fetches its messages, and does not listen; remove Listen",
                    options->source->name);
    if (!check_port(first, key, error))
        return false;
    *key = *options->url ? "Source URL" : "Schedule";
    if (block_get(first->block, *key))
        return fail(error, "a listener takes messages as they come; remove %s", *key);
    *key = "Reply";
    return !options->reply_from_destination || !first->destination->transport->gives_no_reply ||
           fail(error, "Reply: destination needs a Type that gets replies; remove the line");
}

static bool check_poller(const Sketch *first, const char **key, GError **error)
{
    const SourceOptions *options = &first->settings->receiving;
    const Source *source = options->source;
    *key = "Source";
    if (!source->poll)
        return fail(error, "Source: %s needs a line such as \"Listen: 127.0.0.1:2575\"",
                    source->name);
    *key = "Reply";
    if (options->reply_from_destination)
        return fail(error, "nobody waits for the reply of Source: %s; remove Reply", source->name);
    *key = block_get(first->block, "Schedule") ? "Schedule" : "Max Waiting";
    if (source->lends && block_get(first->block, *key))
        return fail(error, "Source: %s takes messages just as they can be sent; remove %s",
                    source->name, *key);
    *key = "Source";
    if (source->lends && destination_is_inbox(first->destination))
        return fail(error, "Source: %s answers with each message's outcome, so it needs a Type",
                    source->name);
    return block_get(first->block, "Schedule") ||
           timetable_parse(span_of(source->default_time), &first->settings->timetable, error);
}

static bool check_calls(const Sketch *first, const char **key, GError **error)
{
    const SourceOptions *options = &first->settings->receiving;
    const Source *source = options->source;
    *key = "Source";
    if (source && (source->open || *options->url))
        return fail(error,
                    "without a URL, Type: %s takes Listen and the Source login for itself; put "
                    "Source: %s in another folder, with a route to this one",
                    first->destination->transport->name, source->name);
    return check_port(first, key, error);
}

/* With no URL, a Type that can be called has the keys of a listener to itself. */
static void give_port_to_transport(const Sketch *first)
{
    Settings *settings = first->settings;
    Destination *to = first->destination;
    Access *access = &settings->receiving.access;
    if (!to->transport || !to->transport->can_be_called || *to->url || !*access->address)
        return;
    const char *key = NULL;
    g_autoptr(GError) error = NULL;
    if (settings->faults->len == 0 && !check_calls(first, &key, &error))
        findings_add(settings->faults, block_line_of(first->block, key), "%s", error->message);
    Access unset = settings->calls;
    settings->calls = *access;
    *access = unset;
    settings->calls.is_fetched_from = true;
    to->called_at = &settings->calls;
}

void receiving_apply_defaults(const Sketch *first)
{
    Settings *settings = first->settings;
    const Source *source = settings->receiving.source;
    if (!source)
        return;
    if (!settings->max_waiting)
        settings->max_waiting = source->max_waiting;
    settings->treatment.default_key = source->ordering_key;
}

/* What comes with a lasting id meets Duplicate Window only when it is sent on. */
static void refuse_idle_window(const Sketch *first)
{
    const Settings *settings = first->settings;
    const Source *source = settings->receiving.source;
    const Entry *window = block_get(first->block, "Duplicate Window");
    if (window && settings->duplicate_window > 0 && (!source || source->gives_lasting_ids) &&
        !block_get(first->block, "Type"))
        findings_add(settings->faults, window->line,
                     "Duplicate Window has no effect in this inbox; put it in the folder that "
                     "sends here, or use \"Type: ROUTE\", with a route to an inbox");
}

/* These hold back sending, but an inbox shows a file as soon as it has it. Blocked Times also has a
 * source's senders wait. */
static void refuse_idle_brakes(const Sketch *first)
{
    const char *keys[] = {"Rate Limit", "Enable Time Start", "Enable Time End",
                          first->settings->receiving.source ? NULL : "Blocked Times", NULL};
    for (const char **key = keys; *key; key++) {
        const Entry *entry = block_get(first->block, *key);
        if (entry)
            findings_add(first->settings->faults, entry->line,
                         "%s has no effect in this inbox, which sends nothing; put it in the "
                         "folder that sends here",
                         *key);
    }
}

void receiving_check(const Sketch *first)
{
    Settings *settings = first->settings;
    SourceOptions *options = &settings->receiving;
    options->format = settings->format;
    options->max_message_size = settings->max_message_size;
    options->line = first->destination;
    options->concurrency = settings->concurrency;
    options->has_schedule = block_get(first->block, "Schedule");
    give_port_to_transport(first);
    source_tables_read(first);
    refuse_idle_window(first);
    const Entry *source = block_get(first->block, "Source");
    if (source && !block_get(first->block, "Type"))
        refuse_idle_brakes(first);
    if (!source || word_is(source->value, "none"))
        refuse_keys_without_source(first);
    if (!source || !options->source || settings->faults->len > 0)
        return;

    const char *key = NULL;
    g_autoptr(GError) error = NULL;
    if ((*options->access.address ? check_listener : check_poller)(first, &key, &error) &&
        options->source->check(options, &key, &error))
        return;
    const Entry *entry = key ? block_get(first->block, key) : NULL;
    findings_add(settings->faults, (entry ? entry : source)->line, "%s", error->message);
}
