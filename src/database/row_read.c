#include "database/row.h"

#include "format/json_scan.h"

#include <jansson.h>

#define MOST_COLUMNS 2000

/* The JSON text of each member that the format has; empty if it is missing. */
typedef struct {
    Span table, op, version, two_way, site, key, columns, children, by, rows;
} Members;

static bool starts(Span json, char first)
{
    return json.length > 0 && json.data[0] == first;
}

static bool read_string(Span json, Span *text, Arena *arena, GError **error)
{
    if (!starts(json, '"'))
        return fail(error, "\"table\", \"site\" and each name in \"by\" must be strings");
    *text = (Span){json.data + 1, json.length - 2};
    if (!memchr(text->data, '\\', text->length))
        return true;
    json_auto_t *decoded =
        json_loadb(json.data, json.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!decoded)
        return fail(error, "a string holds half of a surrogate pair, which is no character");
    *text = arena_span(arena, (Span){json_string_value(decoded), json_string_length(decoded)});
    return true;
}

/* GLib skips what is not base64, so the result is checked by its length. */
static bool read_base64(Span json, Span *bytes, Arena *arena, GError **error)
{
    Span text = {0};
    if (!read_string(json, &text, arena, error))
        return false;
    guchar *out = arena_take(arena, text.length / 4 * 3 + 3);
    int state = 0;
    guint save = 0;
    *bytes = (Span){(char *)out, g_base64_decode_step(text.data, text.length, out, &state, &save)};
    return (bytes->length + 2) / 3 * 4 == text.length ||
           fail(error, "a blob is not base64 with padding and without line breaks");
}

static bool read_object_cell(Span json, Cell *cell, Arena *arena, GError **error)
{
    Span name, value, other;
    *cell = (Cell){CELL_TEXT, json};
    if (!json_scan_next(&json, &name, &value) || !starts(value, '"') ||
        json_scan_next(&json, &other, &other))
        return true;
    if (span_is(name, "\"" ROW_BLOB "\""))
        cell->kind = CELL_BLOB;
    else if (!span_is(name, "\"" ROW_RAW_TEXT "\""))
        return true;
    return read_base64(value, &cell->bytes, arena, error);
}

static bool read_cell(Span json, Cell *cell, Arena *arena, GError **error)
{
    *cell = (Cell){CELL_TEXT, json};
    switch (json.data[0]) {
    case '"':
        return read_string(json, &cell->bytes, arena, error);
    case '{':
        return read_object_cell(json, cell, arena, error);
    case '[':
        break;
    case 'n':
        *cell = cell_of_text(NULL);
        break;
    case 't':
    case 'f':
        cell->kind = CELL_BOOLEAN;
        break;
    default:
        cell->kind = CELL_NUMBER;
    }
    return true;
}

static bool read_tuple(Span json, Tuple *tuple, Arena *arena, GError **error)
{
    if (!starts(json, '{'))
        return fail(error, "a row, its \"key\" and its \"columns\" must each be a JSON object");
    NamedCell cells[MOST_COLUMNS];
    size_t count = 0;
    for (Span name, value; json_scan_next(&json, &name, &value); count++) {
        if (count == MOST_COLUMNS)
            return fail(error, "the row has over %d columns, which is the limit", MOST_COLUMNS);
        if (!read_string(name, &cells[count].name, arena, error) ||
            !read_cell(value, &cells[count].value, arena, error))
            return false;
    }
    *tuple = (Tuple){arena_copy(arena, cells, count * sizeof *cells), count};
    return true;
}

/* False if it has a member that the format has not. */
static bool find_members(Span json, Members *members)
{
#define MEMBER(name)                                                                               \
    {                                                                                              \
        {"\"" #name "\"", sizeof #name + 1}, offsetof(Members, name)                               \
    }
    static const struct {
        Span name;
        size_t offset;
    } known[] = {MEMBER(table),   MEMBER(op),       MEMBER(version), MEMBER(site), MEMBER(key),
                 MEMBER(columns), MEMBER(children), MEMBER(by),      MEMBER(rows), MEMBER(two_way)};
    *members = (Members){0};
    bool all_known = true;
    for (Span name, value; json_scan_next(&json, &name, &value);) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(known) && !span_equal(name, known[i].name))
            i++;
        if (i == G_N_ELEMENTS(known))
            all_known = false;
        else if (!starts(value, 'n'))
            G_STRUCT_MEMBER(Span, members, known[i].offset) = value;
    }
    return all_known;
}

static size_t count_items(Span array)
{
    size_t count = 0;
    for (Span item; json_scan_next(&array, NULL, &item);)
        count++;
    return count;
}

static bool read_children(Span json, size_t key_width, Children *children, Arena *arena,
                          GError **error)
{
    Members members;
    if (!find_members(json, &members) || !starts(members.rows, '[') ||
        count_items(members.by) != key_width)
        return fail(error, "each item of \"children\" must have \"table\", \"rows\", and in \"by\" "
                           "a column for each in the parent's key");
    size_t count = count_items(members.rows);
    Span *by = ARENA_NEW(arena, Span, key_width);
    Tuple *rows = ARENA_NEW(arena, Tuple, count);
    *children = (Children){.by = by, .rows = rows, .count = count};
    for (Span item; json_scan_next(&members.by, NULL, &item);)
        if (!read_string(item, by++, arena, error))
            return false;
    for (Span item; json_scan_next(&members.rows, NULL, &item);)
        if (!read_tuple(item, rows++, arena, error))
            return false;
    return read_string(members.table, &children->table, arena, error);
}

static bool read_families(Span json, Row *row, Arena *arena, GError **error)
{
    if (!starts(json, '['))
        return fail(error, "\"children\" must be an array");
    row->child_tables = count_items(json);
    Children *children = ARENA_NEW(arena, Children, row->child_tables);
    row->children = children;
    for (Span item; json_scan_next(&json, NULL, &item);)
        if (!read_children(item, row->key.count, children++, arena, error))
            return false;
    return true;
}

/* The index in `names`, or -1. */
static int find_word(Span json, const char *const *names, Arena *arena)
{
    Span word = {0};
    if (!read_string(json, &word, arena, NULL))
        return -1;
    for (int i = 0; names[i]; i++)
        if (span_is(word, names[i]))
            return i;
    return -1;
}

static bool read_words(const Members *members, Row *row, Arena *arena, GError **error)
{
    int operation = find_word(members->op, row_operations, arena);
    int two_way = members->two_way.length ? find_word(members->two_way, two_way_names, arena) : 0;
    if (operation < 0)
        return fail(error, "\"op\" must be \"upsert\", \"update\" or \"delete\"");
    if (two_way < 0)
        return fail(error, "\"two_way\" must be \"unrecorded\", \"recorded\" or \"returned\"");
    row->operation = (RowOperation)operation;
    row->two_way = (TwoWay)two_way;
    return true;
}

static bool read_version(Span json, Row *row, GError **error)
{
    for (size_t i = 0; i < json.length; i++) {
        if (!g_ascii_isdigit(json.data[i]) || row->version >= INT64_MAX / 20)
            return fail(error, "\"version\" must be a whole number from 0 to 4e18");
        row->version = row->version * 10 + (json.data[i] - '0');
    }
    return true;
}

bool row_read(Span line, Row *row, Arena *arena, GError **error)
{
    *row = (Row){0};
    line = span_trim(line);
    Members members;
    bool all_known = find_members(line, &members);
    if (!members.op.length || !starts(members.key, '{'))
        return read_tuple(line, &row->columns, arena, error);
    if (!all_known)
        return fail(error, "a change may have only \"table\", \"op\", \"version\", \"site\", "
                           "\"two_way\", \"key\", \"columns\" and \"children\"");
    return read_string(members.table, &row->table, arena, error) &&
           (row->table.length || fail(error, "\"table\" is empty")) &&
           read_words(&members, row, arena, error) && read_version(members.version, row, error) &&
           (!members.site.length || read_string(members.site, &row->site, arena, error)) &&
           read_tuple(members.key, &row->key, arena, error) &&
           (!members.columns.length || read_tuple(members.columns, &row->columns, arena, error)) &&
           (!members.children.length || read_families(members.children, row, arena, error));
}
