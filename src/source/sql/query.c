#include "source/sql/query.h"

#include "database/dialect.h"
#include "source/sql/key.h"

enum {
    MOST_KEYS = 2000,
};

Query query_start(Db *db)
{
    return (Query){db, g_string_new(NULL), g_array_new(false, false, sizeof(Cell)), {0}};
}

void query_clear(Query *query)
{
    string_free(query->text);
    g_array_unref(query->values);
    arena_clear(&query->arena);
}

void query_add(Query *query, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(query->text, format, arguments);
    va_end(arguments);
}

void query_bind(Query *query, Cell value)
{
    g_string_append_c(query->text, '?');
    g_array_append_val(query->values, value);
}

void query_select(Query *query, const char *alias, const GPtrArray *columns)
{
    for (unsigned i = 0; i < columns->len; i++)
        column_append_select(query->db, g_string_append(query->text, ", "), alias,
                             columns->pdata[i]);
}

void query_list(Query *query, const char *alias, const GPtrArray *columns)
{
    for (unsigned i = 0; i < columns->len; i++)
        query_add(query, "%s%s.%s", i ? ", " : "", alias,
                  ((const Column *)columns->pdata[i])->quoted);
}

bool query_add_keys(Query *query, const GPtrArray *columns, const char *const *keys, size_t count,
                    GError **error)
{
    char name[] = "index", type[] = "integer";
    const Column index = {.name = name, .type = type, .kind = COLUMN_NUMBER};
    size_t width = columns->len + 1;
    const Column **all = ARENA_NEW(&query->arena, const Column *, width);
    all[0] = &index;
    for (size_t x = 1; x < width; x++)
        all[x] = columns->pdata[x - 1];
    Cell *cells = ARENA_NEW(&query->arena, Cell, width * count);
    for (size_t y = 0; y < count; y++) {
        cells[y * width] = cell_of_integer((int64_t)y, &query->arena);
        key_read(keys[y], &cells[y * width + 1], columns->len, &query->arena);
    }
    query_add(query, "(");
    if (!db_dialect(query->db)->append_grid(&(Grid){all, width, cells, count}, query->text,
                                            query->values, &query->arena, error))
        return false;
    query_add(query, ") AS w");
    return true;
}

size_t query_most_keys(const Db *db, const GPtrArray *columns)
{
    return MIN(MOST_KEYS, db_dialect(db)->most_cells / (columns->len + 1));
}

void query_match_keys(Query *query, const GPtrArray *columns)
{
    for (unsigned i = 0; i < columns->len; i++)
        query_add(query, "%st.%s = w.column%u", i ? " AND " : "",
                  ((const Column *)columns->pdata[i])->quoted, i + 2);
}

Sql query_sql(const Query *query)
{
    return (Sql){query->text->str, (const Cell *)(void *)query->values->data, query->values->len};
}
