#include "database/catalog.h"

#define RENAMES "->"

typedef struct {
    char *sent_as; /* its name in messages */
    Table *table;
    const Column *site;
    const Shape *last;     /* which the next row most likely has too */
    const Shape *approved; /* as having a known key */
} Listed;

struct Catalog {
    Db *db;
    const CatalogOptions *options;
    GPtrArray *listed;
    GStrv key;
    Arena arena;
};

bool shape_equal(const Shape *a, const Shape *b)
{
    return a == b || (a->key_width == b->key_width && a->width == b->width &&
                      memcmp(a->columns, b->columns, a->width * sizeof(void *)) == 0);
}

static bool has_no_gap(const char *list)
{
    g_auto(GStrv) names = sql_split_names(list);
    for (char **name = names; *name; name++)
        if (!**name || g_str_has_prefix(*name, RENAMES) || g_str_has_suffix(*name, RENAMES))
            return false;
    return true;
}

bool catalog_check(const CatalogOptions *options, const char **key, GError **error)
{
    *key = "Table";
    if (!*options->tables || !has_no_gap(options->tables))
        return fail(error, "Type: SQL needs the tables that it may write to, such as "
                           "\"Table: orders, order_lines\"");
    *key = "Key";
    if (!has_no_gap(options->key))
        return fail(error, "Key must be columns with commas between, such as \"Key: ship, id\"");
    *key = "Sending Site";
    return !*options->site || *options->site_column ||
           fail(error, "Sending Site has no effect without Site Column; add that, or remove this");
}

static void listed_free(void *pointer)
{
    Listed *listed = pointer;
    g_free(listed->sent_as);
    table_free(listed->table);
    g_free(listed);
}

static const Column *need_column(const Table *table, Span name, GError **error)
{
    const Column *column = table_column(table, name);
    if (column)
        return column;
    g_autoptr(GString) shown = g_string_new(NULL);
    text_append_printable(shown, (Span){name.data, MIN(name.length, 64)});
    db_fail(error, VERDICT_SETUP_PROBLEM,
            "the table %s has no column %s; add it there, or stop sending it", table->name,
            shown->str);
    return NULL;
}

static Listed *add_table(Catalog *catalog, const char *sent_as, const char *name, GError **error)
{
    Table *table = table_describe(catalog->db, name, error);
    if (!table)
        return NULL;
    Listed *listed = g_new(Listed, 1);
    *listed = (Listed){.sent_as = g_strdup(sent_as), .table = table};
    g_ptr_array_add(catalog->listed, listed);
    if (!catalog->options || !*catalog->options->site_column)
        return listed;
    g_autofree char *site = sql_unquote(catalog->options->site_column);
    listed->site = need_column(table, span_of(site), error);
    return listed->site ? listed : NULL;
}

Catalog *catalog_new(Db *db, const CatalogOptions *options, GError **error)
{
    g_autoptr(Catalog) catalog = g_new(Catalog, 1);
    *catalog = (Catalog){.db = db,
                         .options = options,
                         .listed = g_ptr_array_new_with_free_func(listed_free),
                         .key = sql_split_names(options ? options->key : "")};
    g_auto(GStrv) tables = sql_split_names(options ? options->tables : "");
    for (char **item = tables; *item; item++) {
        g_auto(GStrv) names = g_strsplit(*item, RENAMES, 2);
        const char *sent_as = g_strstrip(names[0]);
        if (!add_table(catalog, sent_as, names[1] ? g_strstrip(names[1]) : sent_as, error))
            return NULL;
    }
    for (char **name = catalog->key; *name; name++) {
        g_autofree char *quoted = *name;
        *name = sql_unquote(quoted);
        if (!need_column(catalog_table_at(catalog, 0), span_of(*name), error))
            return NULL;
    }
    return g_steal_pointer(&catalog);
}

void catalog_free(Catalog *catalog)
{
    g_ptr_array_unref(catalog->listed);
    g_strfreev(catalog->key);
    arena_clear(&catalog->arena);
    g_free(catalog);
}

const Table *catalog_table_at(const Catalog *catalog, size_t index)
{
    return index < catalog->listed->len ? ((Listed *)catalog->listed->pdata[index])->table : NULL;
}

void catalog_forget(Catalog *catalog)
{
    for (unsigned i = 0; i < catalog->listed->len; i++) {
        Listed *listed = catalog->listed->pdata[i];
        listed->last = listed->approved = NULL;
    }
    arena_clear(&catalog->arena);
}

static Listed *find_table(Catalog *catalog, Span name, GError **error)
{
    const GPtrArray *all = catalog->listed;
    for (unsigned i = 0; i < all->len; i++)
        if (span_is(name, ((Listed *)all->pdata[i])->sent_as))
            return all->pdata[i];
    g_autofree char *text = span_dup(name);
    if (!catalog->options)
        return add_table(catalog, text, text, error);
    for (unsigned i = 0; i < all->len; i++)
        if (sql_names_agree(text, ((Listed *)all->pdata[i])->sent_as))
            return all->pdata[i];
    db_fail(error, VERDICT_REJECTED,
            "the row is for a table that Table does not list; add it, or write \"THEIRS -> "
            "OURS\"" BEFORE_DETAIL "%.200s",
            text);
    return NULL;
}

/* A row's columns, as they are gathered. */
typedef struct {
    Listed *listed;
    const Column **columns;
    Cell *cells;
    size_t key_width;
    size_t width;
} Draft;

static size_t place_in(const Draft *draft, const Column *column)
{
    size_t place = 0;
    while (place < draft->width && draft->columns[place] != column)
        place++;
    return place;
}

/* The key wins over a column of the same name, and otherwise the last of two. */
static void put(Draft *draft, const Column *column, Cell cell)
{
    size_t place = place_in(draft, column);
    if (place < draft->key_width)
        return;
    draft->columns[place] = column;
    draft->cells[place] = cell;
    draft->width = MAX(draft->width, place + 1);
}

static bool put_all(Draft *draft, Tuple tuple, GError **error)
{
    const Shape *last = draft->listed->last;
    for (const NamedCell *given = tuple.at; given < tuple.at + tuple.count; given++) {
        const Column *column =
            last && draft->width < last->width ? last->columns[draft->width] : NULL;
        if (!column || !span_is(given->name, column->name))
            column = need_column(draft->listed->table, given->name, error);
        if (!column)
            return false;
        if (!column->generated)
            put(draft, column, given->value);
    }
    return true;
}

static bool make_values(Catalog *catalog, Listed *listed, Span site, Tuple key, Tuple rest,
                        Values *values, GError **error)
{
    size_t most = listed->table->count;
    Draft draft = {
        .listed = listed, .columns = g_newa(const Column *, most), .cells = g_newa(Cell, most)};
    if (!put_all(&draft, key, error))
        return false;
    if (listed->site)
        put(&draft, listed->site, (Cell){CELL_TEXT, site});
    draft.key_width = draft.width;
    if (!put_all(&draft, rest, error))
        return false;

    Arena *arena = &catalog->arena;
    Shape shape = {listed->table, draft.columns, draft.key_width, draft.width};
    if (!listed->last || !shape_equal(listed->last, &shape)) {
        shape.columns = arena_copy(arena, draft.columns, draft.width * sizeof(void *));
        listed->last = arena_copy(arena, &shape, sizeof shape);
    }
    *values = (Values){listed->last, arena_copy(arena, draft.cells, draft.width * sizeof(Cell))};
    return true;
}

static bool is_in_key(const Catalog *catalog, const Table *table, const Column *column)
{
    for (char **name = catalog->key; *name; name++)
        if (table_column(table, span_of(*name)) == column)
            return true;
    return false;
}

/* Any other could stand for many rows, and would have its own versions. */
static bool has_known_key(const Catalog *catalog, const Listed *listed, const Shape *shape)
{
    const Table *table = listed->table;
    bool is_primary = true, is_configured = true;
    size_t configured = 0;
    for (const Column *column = table->columns; column < table->columns + table->count; column++) {
        bool given = false, in_key = is_in_key(catalog, table, column);
        for (size_t i = 0; i < shape->key_width; i++)
            given |= shape->columns[i] == column;
        configured += in_key;
        is_primary &= column == listed->site || given == (column->key_place > 0);
        is_configured &= column == listed->site || given == in_key;
    }
    return shape->key_width > (listed->site != NULL) &&
           (is_primary || (is_configured && configured == g_strv_length(catalog->key)));
}

static Tuple key_of_plain_row(Catalog *catalog, const Table *table, Tuple columns)
{
    NamedCell *key = ARENA_NEW(&catalog->arena, NamedCell, columns.count);
    size_t count = 0;
    for (size_t i = 0; i < columns.count; i++) {
        const Column *column = table_column(table, columns.at[i].name);
        if (column && (*catalog->key ? is_in_key(catalog, table, column) : column->key_place > 0))
            key[count++] = columns.at[i];
    }
    return (Tuple){key, count};
}

static bool resolve_children(Catalog *catalog, const Row *row, Span site, const Children *children,
                             Brood *brood, GError **error)
{
    Listed *listed = find_table(catalog, children->table, error);
    if (!listed)
        return false;
    NamedCell *link = ARENA_NEW(&catalog->arena, NamedCell, row->key.count);
    for (size_t i = 0; i < row->key.count; i++)
        link[i] = (NamedCell){children->by[i], row->key.at[i].value};
    Tuple key = {link, row->key.count};
    Values *rows = ARENA_NEW(&catalog->arena, Values, children->count);
    *brood = (Brood){.rows = rows, .count = row->operation == ROW_DELETE ? 0 : children->count};
    for (size_t i = 0; i < brood->count; i++)
        if (!make_values(catalog, listed, site, key, children->rows[i], &rows[i], error))
            return false;
    return make_values(catalog, listed, site, key, (Tuple){0}, &brood->link, error) &&
           (brood->link.shape->key_width >= key.count ||
            db_fail(error, VERDICT_REJECTED, "\"by\" names a column twice, or a generated one"));
}

static bool check_key(const Catalog *catalog, const Listed *listed, Values values, bool is_new,
                      GError **error)
{
    if (catalog->options && is_new && !has_known_key(catalog, listed, values.shape))
        return db_fail(error, VERDICT_REJECTED,
                       "the row's key is neither the columns in Key nor the primary key of %s",
                       listed->table->name);
    for (size_t i = 0; catalog->options && i < values.shape->key_width; i++)
        if (values.cells[i].kind == CELL_NULL)
            return db_fail(error, VERDICT_REJECTED, "the key column %s is null",
                           values.shape->columns[i]->name);
    return true;
}

bool catalog_resolve(Catalog *catalog, const Row *row, Change *change, GError **error)
{
    bool is_plain = !row->table.length;
    Listed *listed = is_plain ? catalog->listed->pdata[0] : find_table(catalog, row->table, error);
    if (!listed)
        return false;
    Span site =
        listed->site && *catalog->options->site ? span_of(catalog->options->site) : row->site;
    if (listed->site && !site.length)
        return db_fail(error, VERDICT_REJECTED,
                       "the row names no site for Site Column; set Sending Site");

    Brood *broods = ARENA_NEW(&catalog->arena, Brood, row->child_tables);
    *change = (Change){row->operation, row->version, row->two_way, .broods = broods,
                       .brood_count = row->child_tables};
    Tuple key = is_plain ? key_of_plain_row(catalog, listed->table, row->columns) : row->key;
    Tuple rest = row->operation == ROW_DELETE ? (Tuple){0} : row->columns;
    if (!make_values(catalog, listed, site, key, rest, &change->values, error) ||
        !check_key(catalog, listed, change->values, change->values.shape != listed->approved,
                   error))
        return false;
    listed->approved = change->values.shape;
    for (size_t i = 0; i < row->child_tables; i++)
        if (!resolve_children(catalog, row, site, &row->children[i], &broods[i], error))
            return false;
    return true;
}
