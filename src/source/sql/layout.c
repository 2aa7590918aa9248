#include "source/sql/layout.h"

static const Column *find_column(const Table *table, const char *name, const char *setting,
                                 GError **error)
{
    g_autofree char *bare = sql_unquote(name);
    const Column *column = table_column(table, span_of(bare));
    if (!column)
        db_fail(error, VERDICT_SETUP_PROBLEM, "%s has no column %s; add it, or mend %s",
                table->name, name, setting);
    return column;
}

static void add_once(GPtrArray *columns, const Column *column)
{
    if (!g_ptr_array_find(columns, column, NULL))
        g_ptr_array_add(columns, (Column *)column);
}

static bool add_named(GPtrArray *columns, const Table *table, const char *list, const char *setting,
                      GError **error)
{
    g_auto(GStrv) names = sql_split_names(list);
    for (char **name = names; *name; name++) {
        const Column *column = find_column(table, *name, setting, error);
        if (!column)
            return false;
        add_once(columns, column);
    }
    return true;
}

GPtrArray *primary_key_of(const Table *table)
{
    GPtrArray *key = g_ptr_array_new();
    for (unsigned place = 1; place == key->len + 1; place++)
        for (size_t i = 0; i < table->count; i++)
            if (table->columns[i].key_place == place)
                g_ptr_array_add(key, &table->columns[i]);
    return key;
}

static bool read_key(Part *part, GError **error)
{
    part->key = *part->options->key ? g_ptr_array_new() : primary_key_of(part->table);
    return add_named(part->key, part->table, part->options->key, "Key", error) &&
           (part->key->len > 0 ||
            db_fail(error, VERDICT_SETUP_PROBLEM,
                    "%s has no primary key; name the columns that identify a row in Key",
                    part->table->name));
}

static bool read_parent_key(Part *part, const Part *parent, GError **error)
{
    part->key = g_ptr_array_new();
    const char *named = part->options->parent_key;
    for (unsigned i = 0; !*named && i < parent->key->len; i++) {
        const Column *alike =
            table_column(part->table, span_of(((Column *)parent->key->pdata[i])->name));
        /* A child's own "id" is not its parent's. */
        g_autoptr(GPtrArray) own = primary_key_of(part->table);
        if (alike && !(own->len == 1 && own->pdata[0] == alike))
            add_once(part->key, alike);
    }
    return add_named(part->key, part->table, named, "Parent Key", error) &&
           (part->key->len == parent->key->len ||
            db_fail(error, VERDICT_SETUP_PROBLEM,
                    "%s needs a Parent Key that names a column for each one in the key of %s",
                    part->table->name, parent->table->name));
}

static bool read_columns(Part *part, bool is_child, GError **error)
{
    const SourceTable *options = part->options;
    part->columns = is_child && *options->columns ? primary_key_of(part->table) : g_ptr_array_new();
    for (size_t i = 0; !*options->columns && i < part->table->count; i++)
        g_ptr_array_add(part->columns, &part->table->columns[i]);
    if (!add_named(part->columns, part->table, options->columns, "Columns", error))
        return false;
    for (unsigned i = 0; i < part->key->len; i++)
        g_ptr_array_remove(part->columns, part->key->pdata[i]);
    if (*options->changed_column)
        part->changed = find_column(part->table, options->changed_column, "Changed Column", error);
    return part->changed || !*options->changed_column;
}

static bool read_part(Part *part, Db *db, const Part *parent, GError **error)
{
    part->table = table_describe(db, part->options->name, error);
    if (!part->table)
        return false;
    /* The new line ends any comment. */
    const char *filter = part->options->filter;
    part->from =
        *filter ? g_strdup_printf("(SELECT * FROM %s WHERE (%s\n))", part->table->quoted, filter)
                : g_strdup(part->table->quoted);
    return (parent ? read_parent_key(part, parent, error) : read_key(part, error)) &&
           read_columns(part, parent != NULL, error);
}

bool layout_read(Layout *layout, Db *db, const SourceTable *options, GError **error)
{
    layout->count = options->children->len + 1;
    layout->parts = g_new0(Part, layout->count);
    for (size_t i = 0; i < layout->count; i++) {
        layout->parts[i].options = i ? options->children->pdata[i - 1] : options;
        if (!read_part(&layout->parts[i], db, i ? layout->parts : NULL, error))
            return false;
    }
    return true;
}

void layout_clear(Layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        Part *part = &layout->parts[i];
        g_clear_pointer(&part->table, table_free);
        g_clear_pointer(&part->key, g_ptr_array_unref);
        g_clear_pointer(&part->columns, g_ptr_array_unref);
        g_free(part->from);
    }
    g_free(layout->parts);
}
