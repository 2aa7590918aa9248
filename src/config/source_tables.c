#include "config/source_tables.h"

#include "config/blocks.h"
#include "config/fields.h"
#include "config/findings.h"
#include "config/own_keys.h"
#include "config/values.h"

#define LIST "Source Tables"
#define AT(member) offsetof(SourceTable, member)

typedef enum {
    SETTING_TABLE,
    SETTING_CHILD,
    SETTING_KEY,
    SETTING_PARENT_KEY,
    SETTING_COLUMNS,
    SETTING_FILTER,
    SETTING_CHANGED,
    SETTING_AUDIT,
    SETTING_COUNT,
} Setting;

static const struct {
    const char *name;
    size_t offset;
} settings[] = {
    [SETTING_TABLE] = {"Source Table", AT(name)},
    [SETTING_CHILD] = {"Child Table", AT(name)},
    [SETTING_KEY] = {"Key", AT(key)},
    [SETTING_PARENT_KEY] = {"Parent Key", AT(parent_key)},
    [SETTING_COLUMNS] = {"Columns", AT(columns)},
    [SETTING_FILTER] = {"Filter", AT(filter)},
    [SETTING_CHANGED] = {"Changed Column", AT(changed_column)},
    [SETTING_AUDIT] = {"Audit Table", AT(audit_table)},
};

typedef struct {
    const Sketch *first;
    GPtrArray *tables;
    SourceTable *parent;
    SourceTable *current; /* the parent, or its last child */
    unsigned parent_line;
} Listing;

static const char *setting_name(size_t index)
{
    return index < SETTING_COUNT ? settings[index].name : NULL;
}

static char **field_of(SourceTable *table, Setting setting)
{
    return &G_STRUCT_MEMBER(char *, table, settings[setting].offset);
}

static void source_table_free(void *pointer)
{
    SourceTable *table = pointer;
    for (Setting setting = SETTING_CHILD; setting < SETTING_COUNT; setting++)
        g_free(*field_of(table, setting));
    g_ptr_array_unref(table->children);
    g_free(table);
}

static SourceTable *add_table(GPtrArray *tables, Span name)
{
    SourceTable *table = g_new(SourceTable, 1);
    table->name = span_dup(name);
    for (Setting setting = SETTING_KEY; setting < SETTING_COUNT; setting++)
        *field_of(table, setting) = g_strdup("");
    table->children = g_ptr_array_new_with_free_func(source_table_free);
    g_ptr_array_add(tables, table);
    return table;
}

static void set(SourceTable *table, Setting setting, Span value)
{
    g_free(*field_of(table, setting));
    *field_of(table, setting) = span_dup(value);
}

/* It goes between brackets in statements that have values of their own. */
static bool check_filter(Span filter, GError **error)
{
    int quote = 0;
    int depth = 0;
    for (const char *at = filter.data; at < filter.data + filter.length && depth >= 0; at++) {
        if (quote)
            quote = *at == quote ? 0 : quote;
        else if (*at == '\'' || *at == '"')
            quote = (unsigned char)*at;
        else if (*at == ';' || *at == '?')
            return fail(error, "may not hold ; or ? outside quotes; write one condition, as after "
                               "WHERE");
        else
            depth += (*at == '(') - (*at == ')');
    }
    return (!quote && depth == 0) || fail(error, "has a quote or bracket without its partner");
}

bool field_relay(Sketch *sketch, Span value, void *field, GError **error)
{
    bool yes = false;
    if (!field_yes_no(sketch, value, &yes, error))
        return false;
    *(Relay *)field = yes ? RELAY_YES : RELAY_NO;
    return true;
}

static void complain(const Listing *listing, unsigned line, const char *sentence)
{
    findings_add(listing->first->settings->faults, line, "%s", sentence);
}

static void apply(const Listing *listing, Setting setting, Span value, unsigned line)
{
    g_autoptr(GError) error = NULL;
    if (setting == SETTING_FILTER && !check_filter(value, &error))
        findings_add(listing->first->settings->faults, line, "Filter %s", error->message);
    set(listing->current, setting, value);
}

static void end_table(const Listing *listing)
{
    const SourceTable *table = listing->parent;
    if (!table)
        return;
    if (!*table->changed_column == !*table->audit_table)
        complain(
            listing, listing->parent_line,
            *table->audit_table
                ? "this table has both Changed Column and Audit Table; remove one"
                : "this table needs a way to find its changes; add a line such as \"Changed "
                  "Column: updated_at\", or \"Audit Table: smm_audit\", which also sees deletes");
}

static void begin_table(Listing *listing, Span name, unsigned line)
{
    end_table(listing);
    for (unsigned i = 0; i < listing->tables->len; i++)
        if (word_is(name, ((const SourceTable *)listing->tables->pdata[i])->name))
            complain(listing, line, "this Source Table is named twice; remove one");
    listing->parent = listing->current = add_table(listing->tables, name);
    listing->parent_line = line;
    for (Setting setting = SETTING_KEY; setting < SETTING_COUNT; setting++) {
        const Entry *plain = block_get(listing->first->block, settings[setting].name);
        if (plain && listing->tables->len == 1)
            apply(listing, setting, plain->value, plain->line);
        else if (plain)
            set(listing->current, setting, plain->value);
    }
}

static const char *find_misfit(const Listing *listing, Setting setting)
{
    if (!listing->current)
        return "this line belongs to no table; put \"+ Source Table: NAME\" above it";
    if (listing->current == listing->parent)
        return setting == SETTING_PARENT_KEY
                   ? "Parent Key is for a child; put \"+ Child Table: NAME\" above it"
                   : NULL;
    if (setting == SETTING_KEY || setting == SETTING_AUDIT)
        return "a Child Table goes by its parent's Key and Audit Table; move this line above it";
    return setting == SETTING_CHANGED && *listing->parent->audit_table
               ? "the parent's Audit Table sees this child's changes; remove the line"
               : NULL;
}

static void read_item(Listing *listing, const Entry *item)
{
    Span text = item->value;
    const char *colon = memchr(text.data, ':', text.length);
    size_t length = colon ? (size_t)(colon - text.data) : 0, setting;
    if (!colon || !words_find(setting_name, plain_text_trim((Span){text.data, length}), &setting)) {
        complain(listing, item->line,
                 "a line of " LIST " is \"+ KEY: value\", where KEY is Source Table, Child Table, "
                 "Key, Parent Key, Columns, Filter, Changed Column or Audit Table");
        return;
    }
    Span value = plain_text_trim((Span){colon + 1, text.length - length - 1});
    const char *misfit = setting == SETTING_TABLE ? NULL : find_misfit(listing, setting);
    if (misfit || (setting <= SETTING_CHILD && value.length == 0)) {
        complain(listing, item->line, misfit ? misfit : "this line needs the name of a table");
    } else if (setting == SETTING_TABLE) {
        begin_table(listing, value, item->line);
    } else if (setting == SETTING_CHILD) {
        listing->current = add_table(listing->parent->children, value);
    } else {
        apply(listing, setting, value, item->line);
        /* A table's own way of finding changes replaces the plain key's. */
        if (setting >= SETTING_CHANGED && value.length > 0)
            set(listing->current, SETTING_CHANGED + SETTING_AUDIT - setting, span_of(""));
    }
}

void source_tables_read(const Sketch *first)
{
    SourceOptions *options = &first->settings->receiving;
    const Block *block = first->block;
    if (!options->source || !own_keys_have(options->source->keys, LIST))
        return;
    options->sql.tables = g_ptr_array_new_with_free_func(source_table_free);
    Listing listing = {.first = first, .tables = options->sql.tables};
    const Entry *plain = block_get(block, "Source Table");
    if (plain)
        begin_table(&listing, plain->value, plain->line);
    for (unsigned i = 0; i < block->items->len; i++)
        if (g_str_equal(g_array_index(block->items, Entry, i).key->name, LIST))
            read_item(&listing, &g_array_index(block->items, Entry, i));
    end_table(&listing);
}
