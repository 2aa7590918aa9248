#include "config/settings.h"

#include "config/blocks.h"
#include "config/findings.h"
#include "config/inputs.h"
#include "config/values.h"

#define WHOLE_FILE 1

static const size_t destination_strings[] = {
    offsetof(Destination, name),       offsetof(Destination, label),
    offsetof(Destination, url),        offsetof(Destination, user_id),
    offsetof(Destination, password),   offsetof(Destination, facility_id),
    offsetof(Destination, ca_file),    offsetof(Destination, client_certificate),
    offsetof(Destination, client_key), offsetof(Destination, proxy),
};

static Destination *destination_new(void)
{
    Destination *destination = g_new0(Destination, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(destination_strings); i++)
        G_STRUCT_MEMBER(char *, destination, destination_strings[i]) = g_strdup("");
    return destination;
}

/* Wipes every string, since a URL or a proxy can hold a password too. */
static void destination_free(void *destination)
{
    for (size_t i = 0; i < G_N_ELEMENTS(destination_strings); i++)
        secret_free(G_STRUCT_MEMBER(char *, destination, destination_strings[i]));
    g_free(destination);
}

static void apply_defaults(Draft *draft)
{
    for (size_t i = 0; key_at(i); i++)
        if (key_at(i)->fallback)
            key_apply(key_at(i), draft, span_of(key_at(i)->fallback), NULL);
}

static void apply_entries(Draft *draft, const GArray *entries)
{
    const Key *faulty = NULL;
    for (unsigned i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        const Key *key = entry->key;
        g_autoptr(GError) error = NULL;
        if (key == faulty || (entry->value.length == 0 && !(key->flags & KEY_NOT_EMPTY)) ||
            key_apply(key, draft, entry->value, &error))
            continue;
        findings_add(draft->settings->faults, entry->line, "%s %s", key->name, error->message);
        faulty = key;
    }
}

/* The key that a block lacks to be complete, or NULL. */
static const char *missing_key(const Block *block)
{
    if (!block_get(block, "Type") && !block_get(block, "Source"))
        return "Type";
    return block_get(block, "Label") ? NULL : "Label";
}

static void report_missing(GPtrArray *findings, const Block *block, const char *name)
{
    /* The Java SMM's set-up page could leave out a line end. */
    g_autofree char *typed = g_strconcat(name, ":", NULL);
    for (unsigned i = 0; i < block->entries->len; i++) {
        const Entry *entry = &g_array_index(block->entries, Entry, i);
        if (memmem(entry->value.data, entry->value.length, typed, strlen(typed))) {
            findings_add(findings, entry->line,
                         "this block has no %s; give \"%s\" a line of its own", name, typed);
            return;
        }
    }
    findings_add(findings, block->line, "this block has no %s; add a line \"%s ...\"", name, typed);
}

/* A pinned path means nothing to a person, so messages get the name that the config has. */
static void restore_file_name(GString *message, const char *pinned, const Entry *entry)
{
    if (!entry)
        return;
    g_autofree char *word = g_strconcat(pinned, " ", NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    text_append_printable(name, entry->value);
    g_string_replace(message, word, g_string_append_c(name, ' ')->str, 0);
}

static void check_transport(const Draft *draft, const Block *block)
{
    const char *key = NULL;
    g_autoptr(GError) error = NULL;
    const Destination *to = draft->destination;
    if (to->transport->check(to, &key, &error))
        return;
    g_autoptr(GString) message = g_string_new(error->message);
    restore_file_name(message, to->client_certificate, block_get(block, "Client Certificate"));
    restore_file_name(message, to->client_key, block_get(block, "Client Key"));
    const Entry *entry = key ? block_get(block, key) : NULL;
    findings_add(draft->settings->faults, entry ? entry->line : block->line, "%s", message->str);
}

static void read_sender(Draft *draft, const Block *block)
{
    GPtrArray *faults = draft->settings->faults;
    const char *missing = missing_key(block);
    if (missing)
        report_missing(faults, block, missing);
    apply_entries(draft, block->entries);
    apply_entries(draft, block->items);

    const Entry *file = block_get(block, "Password File");
    if (file && block_get(block, "Password"))
        findings_add(faults, file->line, "Password File and Password are both set; remove one");
    /* After a fault, the transport would only complain of the gap that it left. */
    if (faults->len == 0)
        check_transport(draft, block);
}

static void read_later_block(Settings *settings, const Block *block)
{
    for (unsigned i = 0; i < block->entries->len; i++) {
        const Entry *entry = &g_array_index(block->entries, Entry, i);
        if (entry->key->flags & KEY_OF_FOLDER && entry->value.length > 0)
            findings_add(settings->faults, entry->line,
                         "%s is for the whole folder; move it to the first block",
                         entry->key->name);
    }
    const Entry *filter = block_get(block, "RXA Filter Facility Id");
    const char *missing = missing_key(block);
    if (filter)
        findings_add(settings->faults, filter->line, "%s is not supported by this version of smm",
                     filter->key->name);
    else if (missing)
        report_missing(settings->warnings, block, missing);
    else
        findings_add(settings->warnings, block->line,
                     "this block is not used: all messages go to the first");
}

static void refuse_key_stores(const Draft *draft)
{
    static const char *const names[] = {"smm.jks", "smm.p12"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (inputs_probe(draft->settings->inputs, draft->trust.folder, names[i]))
            findings_add(draft->settings->faults, WHOLE_FILE,
                         "the key store %s is not supported by this version of smm; move it away, "
                         "and name PEM files in Client Certificate and Client Key",
                         names[i]);
}

static void read_text(Draft *draft, const char *text)
{
    Settings *settings = draft->settings;
    settings->format = formats[0];
    g_autoptr(GPtrArray) blocks = blocks_parse(text, settings->faults, settings->warnings);
    if (blocks->len == 0)
        findings_add(settings->faults, WHOLE_FILE,
                     "the file describes no connection; it needs lines such as \"Label: ...\", "
                     "\"Type: SOAP\" and \"URL: ...\"");
    else
        read_sender(draft, blocks->pdata[0]);
    for (unsigned i = 1; i < blocks->len; i++)
        read_later_block(settings, blocks->pdata[i]);
    refuse_key_stores(draft);
}

/* Also learns how far the config is trusted. */
static Secret *read_file(Draft *draft, GError **error)
{
    GPtrArray *inputs = draft->settings->inputs;
    int located;
    g_autoptr(GBytes) bytes = inputs_read(inputs, draft->trust, SETTINGS_NAME, &located, error);
    draft->trust.confined = !bytes || trust_is_exposed(draft->trust.folder, located);
    inputs_release_last(inputs);
    return bytes ? plain_text_decode(bytes, error) : NULL;
}

Settings *settings_load(const char *folder)
{
    Settings *settings = g_new(Settings, 1);
    *settings = (Settings){
        .faults = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .settle_time = SETTLE_TIME_UNSET,
        .concurrency = 1,
        .hours = {HOURS_UNSET, HOURS_UNSET},
        .destinations = g_ptr_array_new_full(1, destination_free),
        .inputs = inputs_new(),
    };
    Destination *sender = destination_new();
    Draft draft = {settings, sender, {.folder = folder}};
    apply_defaults(&draft);

    g_autoptr(GError) error = NULL;
    g_autoptr(Secret) text = read_file(&draft, &error);
    if (text)
        read_text(&draft, text);
    else
        findings_add(settings->faults, WHOLE_FILE, "the file %s", error->message);

    settings->label = *sender->label ? g_strdup(sender->label) : g_path_get_basename(folder);
    settings->shown_url = value_shown_url(sender->url);
    if (sender->transport)
        g_ptr_array_add(settings->destinations, sender);
    else
        destination_free(sender);
    return settings;
}

void settings_free(Settings *settings)
{
    if (!settings)
        return;
    g_ptr_array_unref(settings->faults);
    g_ptr_array_unref(settings->warnings);
    g_free(settings->label);
    g_free(settings->shown_url);
    g_free(settings->charset);
    g_array_unref(settings->retry_schedule);
    g_ptr_array_unref(settings->destinations);
    g_ptr_array_unref(settings->inputs);
    g_free(settings);
}

bool settings_outdated(const Settings *settings)
{
    return inputs_changed(settings->inputs);
}

int64_t settings_age(const Settings *settings)
{
    return inputs_age(settings->inputs);
}
