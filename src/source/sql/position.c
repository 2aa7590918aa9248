#include "source/sql/position.h"

#include "tray/peek.h"

#define GROUP "table"
#define FIELD(member)                                                                              \
    {                                                                                              \
#member, offsetof(TablePosition, member)                                                   \
    }

typedef struct {
    const char *name;
    size_t offset;
} Field;

static const Field numbers[] = {FIELD(stage),          FIELD(sent_all),       FIELD(must_sweep),
                                FIELD(salt),           FIELD(rows),           FIELD(batches),
                                FIELD(transferred_at), FIELD(sent_unrecorded)};
static const Field strings[] = {FIELD(after), FIELD(since), FIELD(method), FIELD(selection),
                                FIELD(reported)};

static size_t part_count(const TablePosition *position)
{
    return position->table->children->len + 1;
}

static char *digest_parts(const SourceTable *table, bool of_method)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i <= table->children->len; i++) {
        const SourceTable *part = i ? table->children->pdata[i - 1] : table;
        if (of_method)
            g_string_append_printf(text, "%s\n%s\n%s\n%s\n%s\n", part->name, part->key,
                                   part->parent_key, part->changed_column, part->audit_table);
        else
            g_string_append_printf(text, "%s\n%s\n", part->columns, part->filter);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

const char *position_keep(TablePosition *position, const char *text)
{
    return text ? arena_copy(&position->arena, text, strlen(text) + 1) : "";
}

static const char *read_string(TablePosition *position, GKeyFile *file, const char *group,
                               const char *name)
{
    g_autofree char *text = g_key_file_get_string(file, group, name, NULL);
    return position_keep(position, text);
}

void position_restart(TablePosition *position)
{
    g_autofree char *method = digest_parts(position->table, true);
    g_autofree char *selection = digest_parts(position->table, false);
    position->must_sweep = *position->method != '\0';
    position->stage = STAGE_NEW;
    position->after = position->since = position->reported = "";
    position->method = position_keep(position, method);
    position->selection = position_keep(position, selection);
    for (size_t i = 0; i < part_count(position); i++)
        position->floors[i] = (Floor){"", "", 0};
}

static void parse(TablePosition *position, const GString *text)
{
    const SourceTable *table = position->table;
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_load_from_data(file, text->str, text->len, G_KEY_FILE_NONE, NULL);
    position->stored = g_strdup(text->str);

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        G_STRUCT_MEMBER(int64_t, position, numbers[i].offset) =
            g_key_file_get_int64(file, GROUP, numbers[i].name, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        G_STRUCT_MEMBER(const char *, position, strings[i].offset) =
            read_string(position, file, GROUP, strings[i].name);
    position->floors = ARENA_NEW(&position->arena, Floor, part_count(position));
    for (size_t i = 0; i < part_count(position); i++) {
        g_autofree char *group = g_strdup_printf("floor %zu", i);
        position->floors[i] = (Floor){read_string(position, file, group, "value"),
                                      read_string(position, file, group, "next"),
                                      g_key_file_get_int64(file, group, "next_seen_at", NULL)};
    }
    g_autofree char *method = digest_parts(table, true);
    if (!g_str_equal(method, position->method))
        position_restart(position);
}

bool position_read(TablePosition *position, Tray *tray, const SourceTable *table, GError **error)
{
    *position = (TablePosition){.table = table};
    g_autofree char *key = note_key("position", table->name, "");
    g_autoptr(GString) text = g_string_new(NULL);
    if (!tray_read_bookmark(tray, span_of(key), text, error))
        return tray_trouble(error);
    parse(position, text);
    return true;
}

void position_clear(TablePosition *position)
{
    g_free(position->stored);
    arena_clear(&position->arena);
}

void position_note(TablePosition *position, Notes *notes)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        g_key_file_set_int64(file, GROUP, numbers[i].name,
                             G_STRUCT_MEMBER(int64_t, position, numbers[i].offset));
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_key_file_set_string(file, GROUP, strings[i].name,
                              G_STRUCT_MEMBER(const char *, position, strings[i].offset));
    for (size_t i = 0; i < part_count(position); i++) {
        g_autofree char *group = g_strdup_printf("floor %zu", i);
        g_key_file_set_string(file, group, "value", position->floors[i].value);
        g_key_file_set_string(file, group, "next", position->floors[i].next);
        g_key_file_set_int64(file, group, "next_seen_at", position->floors[i].next_seen_at);
    }
    g_autofree char *before = position->stored;
    position->stored = g_key_file_to_data(file, NULL, NULL);
    g_autofree char *key = note_key("position", position->table->name, "");
    if (!g_str_equal(before, position->stored))
        notes_set(notes, key, span_of(position->stored));
}

static bool is_in_line(const TablePosition *position)
{
    g_autofree char *selection = digest_parts(position->table, false);
    return position->stage == STAGE_NEW || g_str_equal(selection, position->selection);
}

char *position_warning(const TablePosition *position, const char *folder)
{
    if (is_in_line(position))
        return NULL;
    g_autofree char *quoted = g_shell_quote(folder);
    return g_strdup_printf(
        "Filter or Columns of %s has changed, which affects only rows that "
        "change from now on; to bring the target in line, run: smm sync --full %s",
        position->table->name, quoted);
}

GPtrArray *position_peek_at_warnings(const SqlOptions *options, const char *folder)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; options->tables && i < options->tables->len; i++) {
        g_auto(TablePosition) position = {.table = options->tables->pdata[i]};
        g_autofree char *key = note_key("position", position.table->name, "");
        g_autoptr(GString) text = tray_peek_at_bookmark(folder, key);
        parse(&position, text);
        char *warning = position_warning(&position, folder);
        if (warning)
            g_ptr_array_add(warnings, warning);
    }
    return warnings;
}

bool position_take_news(TablePosition *position)
{
    g_autofree char *selection = digest_parts(position->table, false);
    if (position->stage == STAGE_NEW)
        position->selection = position_keep(position, selection);
    bool is_news = !g_str_equal(selection, position->reported);
    position->reported = position_keep(position, selection);
    /* Going back to the old settings does not undo what was sent meanwhile. */
    if (!is_in_line(position))
        position->selection = "mixed";
    return is_news && !is_in_line(position);
}

void position_publish(const TablePosition *position, Readings *readings)
{
    const char *name = position->table->name;
    const Reading all[] = {
        {"table", name, "last_transfer", READING_TIME, position->transferred_at},
        {"table", name, "rows", READING_COUNT, position->rows},
        {"table", name, "batches", READING_COUNT, position->batches},
        {"table", name, "needs_full_sync", READING_COUNT, !is_in_line(position)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        readings_set(readings, all[i]);
}
