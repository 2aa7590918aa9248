#include "database/fingerprint.h"

#include "database/dialect.h"
#include "database/statements.h"

/* FNV-1a. Those of children are summed, so that their order does not count. */
static uint64_t hash_cells(const Cell *cells, size_t count)
{
    const uint64_t prime = UINT64_C(0x100000001b3);
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const Cell *cell = cells; cell < cells + count; cell++) {
        for (size_t i = 0; i < cell->bytes.length; i++)
            hash = (hash ^ (guchar)cell->bytes.data[i]) * prime;
        hash = (hash ^ (hash >> 29) ^ cell->bytes.length) * prime;
    }
    return hash;
}

static uint32_t hash_child_tables(const Change *change)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < change->brood_count; i++) {
        Cell name = cell_of_text(change->broods[i].link.shape->table->quoted);
        sum += hash_cells(&name, 1);
    }
    return change->brood_count > 0 ? (uint32_t)(sum >> 32) | 1 : 0;
}

/* Keys in one table, each with the sum that its rows add to. */
typedef struct {
    Shape shape;
    GArray *keys; /* of Values */
    GPtrArray *sums;
    size_t width; /* of what is selected */
} Search;

static void search_free(void *pointer)
{
    Search *search = pointer;
    g_array_unref(search->keys);
    g_ptr_array_unref(search->sums);
    g_free(search);
}

static void add_key(GPtrArray *searches, Values values, uint64_t *sum)
{
    Shape shape = *values.shape;
    shape.width = shape.key_width;
    Search *search = NULL;
    for (unsigned i = 0; !search && i < searches->len; i++)
        if (shape_equal(&((Search *)searches->pdata[i])->shape, &shape))
            search = searches->pdata[i];
    if (!search) {
        search = g_new(Search, 1);
        *search = (Search){shape, g_array_new(false, false, sizeof(Values)), g_ptr_array_new(), 1};
        g_ptr_array_add(searches, search);
    }
    values.shape = &search->shape;
    g_array_append_val(search->keys, values);
    g_ptr_array_add(search->sums, sum);
}

static void add_row(void *data, size_t index, const Cell *cells)
{
    Search *search = data;
    *(uint64_t *)search->sums->pdata[index] += hash_cells(cells, search->width);
}

static bool run_search(Db *db, Search *search, GError **error)
{
    const char *writer = db_dialect(db)->writer_column;
    const Table *table = search->shape.table;
    g_autoptr(GString) select = g_string_new(writer);
    search->width = writer ? 1 : table->count;
    for (size_t i = 0; !writer && i < table->count; i++)
        column_append_select(db, g_string_append(select, i ? ", " : ""), "t", &table->columns[i]);
    return statement_find(db, select->str, &g_array_index(search->keys, Values, 0),
                          search->keys->len, add_row, search, error);
}

bool fingerprints_read(Db *db, const Change *const *changes, size_t count, Print *prints,
                       GError **error)
{
    g_autoptr(GPtrArray) searches = g_ptr_array_new_with_free_func(search_free);
    for (size_t i = 0; i < count; i++) {
        prints[i] = (Print){.child_tables = hash_child_tables(changes[i])};
        add_key(searches, changes[i]->values, &prints[i].row);
        for (size_t j = 0; j < changes[i]->brood_count; j++)
            add_key(searches, changes[i]->broods[j].link, &prints[i].children);
    }
    for (unsigned i = 0; i < searches->len; i++)
        if (!run_search(db, searches->pdata[i], error))
            return false;
    return true;
}

bool fingerprints_of_written(Db *db, const Change *const *changes, size_t count, Print *prints,
                             GError **error)
{
    const char *query = db_dialect(db)->writer_query;
    if (!query || !count)
        return fingerprints_read(db, changes, count, prints, error);
    g_autoptr(DbRows) result = db_query(db, (Sql){.text = query}, error);
    const Cell *writer;
    if (!result || !db_next(result, &writer, error))
        return false;
    uint64_t each = hash_cells(writer, 1);
    for (size_t i = 0; i < count; i++) {
        prints[i] = (Print){.row = changes[i]->operation == ROW_DELETE ? 0 : each,
                            .child_tables = hash_child_tables(changes[i])};
        for (size_t j = 0; j < changes[i]->brood_count; j++)
            prints[i].children += each * changes[i]->broods[j].count;
    }
    return true;
}
