#include "database/row.h"

#include <stdio.h>

#define APPEND(out, literal) g_string_append_len(out, literal, sizeof(literal) - 1)

const char *const row_operations[] = {
    [ROW_UPSERT] = "upsert", [ROW_UPDATE] = "update", [ROW_DELETE] = "delete", NULL};

const char *const two_way_names[] = {[TWO_WAY_UNRECORDED] = "unrecorded",
                                     [TWO_WAY_RECORDED] = "recorded",
                                     [TWO_WAY_RETURNED] = "returned",
                                     NULL};

/* Not text_append_json(), which is for showing text, and so alters what is invisible. */
static void write_string(GString *out, Span text)
{
    g_string_append_c(out, '"');
    size_t plain_from = 0;
    for (size_t at = 0; at < text.length; at++) {
        guchar byte = (guchar)text.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        string_append_span(out, (Span){text.data + plain_from, at - plain_from});
        plain_from = at + 1;
        if (byte < ' ' && byte != '\n')
            g_string_append_printf(out, "\\u%04x", byte);
        else
            g_string_append_c(g_string_append_c(out, '\\'), byte == '\n' ? 'n' : (char)byte);
    }
    string_append_span(out, (Span){text.data + plain_from, text.length - plain_from});
    g_string_append_c(out, '"');
}

static void write_bytes(GString *out, const char *name, Span bytes)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.length);
    g_string_append_printf(out, "{\"%s\":\"%s\"}", name, encoded);
}

static bool is_utf8(Span text)
{
    const char *end = text.data + text.length;
    for (const char *at = text.data; !g_utf8_validate_len(at, (size_t)(end - at), &at); at++)
        if (*at)
            return false;
    return true;
}

static void write_cell(GString *out, Cell cell)
{
    if (cell.kind == CELL_NULL)
        APPEND(out, "null");
    else if (cell.kind == CELL_BLOB)
        write_bytes(out, ROW_BLOB, cell.bytes);
    else if (cell.kind != CELL_TEXT)
        string_append_span(out, cell.bytes);
    else if (is_utf8(cell.bytes))
        write_string(out, cell.bytes);
    else
        write_bytes(out, ROW_RAW_TEXT, cell.bytes);
}

static void separate(GString *out, size_t index)
{
    if (index)
        g_string_append_c(out, ',');
}

static void write_tuple(GString *out, Tuple tuple)
{
    g_string_append_c(out, '{');
    for (size_t i = 0; i < tuple.count; i++) {
        separate(out, i);
        write_string(out, tuple.at[i].name);
        g_string_append_c(out, ':');
        write_cell(out, tuple.at[i].value);
    }
    g_string_append_c(out, '}');
}

static void write_children(GString *out, const Children *children, size_t key_width)
{
    APPEND(out, "{\"table\":");
    write_string(out, children->table);
    APPEND(out, ",\"by\":[");
    for (size_t i = 0; i < key_width; i++) {
        separate(out, i);
        write_string(out, children->by[i]);
    }
    APPEND(out, "],\"rows\":[");
    for (size_t i = 0; i < children->count; i++) {
        separate(out, i);
        write_tuple(out, children->rows[i]);
    }
    APPEND(out, "]}");
}

void row_write(const Row *row, GString *out)
{
    APPEND(out, "{\"table\":");
    write_string(out, row->table);
    APPEND(out, ",\"op\":");
    write_string(out, span_of(row_operations[row->operation]));
    if (row->version) {
        char digits[24];
        APPEND(out, ",\"version\":");
        g_string_append_len(out, digits,
                            snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, row->version));
    }
    if (row->two_way) {
        APPEND(out, ",\"two_way\":");
        write_string(out, span_of(two_way_names[row->two_way]));
    }
    if (row->site.length) {
        APPEND(out, ",\"site\":");
        write_string(out, row->site);
    }
    APPEND(out, ",\"key\":");
    write_tuple(out, row->key);
    if (row->operation != ROW_DELETE) {
        APPEND(out, ",\"columns\":");
        write_tuple(out, row->columns);
    }
    for (size_t i = 0; i < row->child_tables; i++) {
        g_string_append(out, i ? "," : ",\"children\":[");
        write_children(out, &row->children[i], row->key.count);
    }
    g_string_append(out, row->child_tables ? "]}\n" : "}\n");
}

/* Inside a string, a quote would have a backslash before it. */
static const char *find_member(const char *from, const char *end, const char *start)
{
    const char *found = memmem(from, (size_t)(end - from), start, strlen(start));
    return found ? found : end;
}

char *row_ordering_key(Span line)
{
    static const char before_table[] = "{\"table\":\"", before_key[] = ",\"key\":{";
    if (!span_starts_with(line, before_table))
        return NULL;
    const char *end = line.data + line.length;
    const char *table = line.data + strlen(before_table);
    const char *table_end = find_member(table, end, "\",\"op\":");
    const char *key = find_member(table_end, end, before_key);
    if (key == end)
        return NULL;
    key += strlen(before_key);
    const char *key_end = find_member(key, end, "},\"columns\":");
    if (key_end == end)
        key_end = MIN(find_member(key, end, "},\"children\":"), find_member(key, end, "}}\n"));
    GString *text = g_string_new_len(table, table_end - table);
    g_string_append_len(g_string_append_c(text, ' '), key, key_end - key);
    return g_string_free(text, false);
}
