#include "database/schema.h"

#include "database/dialect.h"

void sql_append_name(GString *sql, Span name)
{
    g_string_append_c(sql, '"');
    for (size_t i = 0; i < name.length; i++) {
        if (name.data[i] == '"')
            g_string_append_c(sql, '"');
        g_string_append_c(sql, name.data[i]);
    }
    g_string_append_c(sql, '"');
}

static GStrv split_outside_quotes(const char *text, char separator)
{
    GPtrArray *parts = g_ptr_array_new();
    bool quoted = false;
    for (const char *at = text, *start = text; *text; at++) {
        quoted ^= *at == '"';
        if (*at && (quoted || *at != separator))
            continue;
        g_ptr_array_add(parts, span_dup(span_trim((Span){start, (size_t)(at - start)})));
        start = at + 1;
        if (!*at)
            break;
    }
    g_ptr_array_add(parts, NULL);
    return (GStrv)g_ptr_array_free(parts, false);
}

GStrv sql_split_names(const char *list)
{
    return split_outside_quotes(list, ',');
}

GStrv sql_split_path(const char *name)
{
    return split_outside_quotes(name, '.');
}

char *sql_unquote(const char *name)
{
    size_t length = strlen(name);
    if (length < 2 || name[0] != '"' || name[length - 1] != '"')
        return g_strdup(name);
    GString *bare = g_string_new_len(name + 1, (gssize)length - 2);
    g_string_replace(bare, "\"\"", "\"", 0);
    return g_string_free(bare, false);
}

bool sql_names_agree(const char *a, const char *b)
{
    g_auto(GStrv) first = split_outside_quotes(a, '.'), second = split_outside_quotes(b, '.');
    for (guint i = g_strv_length(first), j = g_strv_length(second); i > 0 && j > 0;) {
        g_autofree char *one = sql_unquote(first[--i]), *other = sql_unquote(second[--j]);
        if (g_ascii_strcasecmp(one, other) != 0)
            return false;
    }
    return *a && *b;
}

static Column column_from(const Dialect *dialect, const Cell *cells)
{
    GString *quoted = g_string_new(NULL);
    sql_append_name(quoted, cells[0].bytes);
    char *type = span_dup(cells[1].bytes);
    return (Column){.name = span_dup(cells[0].bytes),
                    .quoted = g_string_free(quoted, false),
                    .type = type,
                    .kind = dialect->kind_of(type),
                    .key_place = (unsigned)cell_integer(cells[2]),
                    .generated = cell_integer(cells[3]) != 0};
}

Table *table_describe(Db *db, const char *name, GError **error)
{
    g_auto(GStrv) parts = split_outside_quotes(name, '.');
    bool has_schema = g_strv_length(parts) == 2;
    g_autofree char *schema = has_schema ? sql_unquote(parts[0]) : NULL;
    g_autofree char *bare = sql_unquote(has_schema ? parts[1] : name);
    const Cell names[] = {cell_of_text(schema), cell_of_text(bare)};
    g_autoptr(DbRows) rows = db_query(db, (Sql){db_dialect(db)->describe, names, 2}, error);
    if (!rows)
        return NULL;

    g_autoptr(Table) table = g_new0(Table, 1);
    table->name = g_strdup(name);
    for (const Cell *cells; db_next(rows, &cells, NULL) && cells;) {
        if (!table->quoted)
            table->quoted = span_dup(cells[4].bytes);
        table->columns = g_renew(Column, table->columns, table->count + 1);
        table->columns[table->count++] = column_from(db_dialect(db), cells);
    }
    if (table->count)
        return g_steal_pointer(&table);
    db_fail(error, VERDICT_SETUP_PROBLEM,
            "the database has no table %s; create it, or mend its name in the config", name);
    return NULL;
}

void table_free(Table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        g_free(table->columns[i].name);
        g_free(table->columns[i].quoted);
        g_free(table->columns[i].type);
    }
    g_free(table->columns);
    g_free(table->name);
    g_free(table->quoted);
    g_free(table);
}

const Column *table_column(const Table *table, Span name)
{
    const Column *alike = NULL;
    for (const Column *column = table->columns; column < table->columns + table->count; column++) {
        if (span_is(name, column->name))
            return column;
        if (!alike && strlen(column->name) == name.length &&
            g_ascii_strncasecmp(column->name, name.data, name.length) == 0)
            alike = column;
    }
    return alike;
}

void column_append_select(const Db *db, GString *sql, const char *alias, const Column *column)
{
    for (const char *at = db_dialect(db)->select; *at; at++)
        if (*at == '@')
            g_string_append_printf(sql, "%s%s%s", alias ? alias : "", alias ? "." : "",
                                   column->quoted);
        else
            g_string_append_c(sql, *at);
}

Cell column_read(const Db *db, const Column *column, Cell raw, Arena *arena)
{
    return raw.kind == CELL_NULL ? raw : db_dialect(db)->read(column, raw, arena);
}
