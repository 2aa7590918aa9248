#include "source/sql/sheaf.h"

#include "source/sql/key.h"

enum {
    MOST_BYTES = 512 * 1024,
    BYTES_FOR_A_CELL = 8,
};

void sheaf_clear(Sheaf *sheaf)
{
    g_clear_pointer(&sheaf->found, g_array_unref);
    arena_clear(&sheaf->arena);
}

Tuple tuple_read(const Db *db, const GPtrArray *columns, const Cell **cells, Arena *arena)
{
    NamedCell *named = ARENA_NEW(arena, NamedCell, columns->len);
    for (unsigned i = 0; i < columns->len; i++) {
        const Column *column = columns->pdata[i];
        Cell raw = *(*cells)++;
        raw.bytes = arena_span(arena, raw.bytes);
        named[i] = (NamedCell){span_of(column->name), column_read(db, column, raw, arena)};
    }
    return (Tuple){named, columns->len};
}

static Tuple take_tuple(Sheaf *sheaf, const Db *db, const GPtrArray *columns, const Cell **cells)
{
    Tuple tuple = tuple_read(db, columns, cells, &sheaf->arena);
    for (size_t i = 0; i < tuple.count; i++)
        sheaf->bytes += tuple.at[i].name.length + tuple.at[i].value.bytes.length + BYTES_FOR_A_CELL;
    return tuple;
}

bool check_key(Tuple key, GError **error)
{
    return !key_has_null(key) ||
           db_fail(error, VERDICT_SETUP_PROBLEM,
                   "a row has NULL in its Key; give it a value, or leave it out with a Filter");
}

static void select_columns(Query *query, const TableRun *table, size_t index)
{
    const Part *part = &table->layout.parts[index];
    query_select(query, "t", part->columns);
    if (!part->changed)
        return;
    Cell floor;
    key_read(table->position.floors[index].value, &floor, 1, &query->arena);
    query_add(query, ", CASE WHEN t.%s <= ", part->changed->quoted);
    query_bind(query, floor);
    query_add(query, " THEN 0 ELSE 1 END");
    if (table->run->options->read_delay)
        column_append_select(query->db, g_string_append(query->text, ", "), "t", part->changed);
}

static Tuple take_columns(Sheaf *sheaf, const Run *run, const Part *part, const Cell *cells,
                          Found *found)
{
    Tuple tuple = take_tuple(sheaf, run->db, part->columns, &cells);
    if (!part->changed)
        return tuple;
    found->is_within_overlap |= span_is(cells[0].bytes, "1");
    if (run->options->read_delay)
        found->is_too_fresh |=
            time_is_recent(column_read(run->db, part->changed, cells[1], &sheaf->arena), run->clock,
                           run->options->read_delay);
    return tuple;
}

static Found *found_at(const Sheaf *sheaf, size_t index)
{
    return &g_array_index(sheaf->found, Found, index);
}

/* The first cell is NULL if the row is missing, and the key follows. */
static bool take_parent(Sheaf *sheaf, const TableRun *table, const Cell *cells, GError **error)
{
    const Part *part = table->layout.parts;
    bool exists = (cells++)->kind != CELL_NULL;
    Found found = {.row = {.table = span_of(table->options->name),
                           .operation = exists ? ROW_UPSERT : ROW_DELETE,
                           .key = take_tuple(sheaf, table->run->db, part->key, &cells)}};
    if (exists)
        found.row.columns = take_columns(sheaf, table->run, part, cells, &found);
    found.key = key_write(found.row.key, &sheaf->arena);
    g_array_append_val(sheaf->found, found);
    return !exists || check_key(found.row.key, error);
}

static bool repeated_key(GError **error)
{
    return db_fail(error, VERDICT_SETUP_PROBLEM,
                   "two rows have the same Key; name columns that tell all rows apart");
}

/* Children */

static void make_room_for_children(Sheaf *sheaf, const Layout *layout)
{
    size_t count = layout->count - 1;
    Children *none = ARENA_NEW(&sheaf->arena, Children, count);
    for (size_t i = 0; i < count; i++) {
        const Part *part = &layout->parts[i + 1];
        Span *by = ARENA_NEW(&sheaf->arena, Span, part->key->len);
        for (unsigned x = 0; x < part->key->len; x++)
            by[x] = span_of(((const Column *)part->key->pdata[x])->name);
        none[i] = (Children){.table = span_of(part->options->name), .by = by};
    }
    for (size_t i = 0; i < sheaf->found->len; i++) {
        found_at(sheaf, i)->row.children = arena_copy(&sheaf->arena, none, count * sizeof *none);
        found_at(sheaf, i)->row.child_tables = count;
    }
}

static DbRows *stream_children(const Sheaf *sheaf, const TableRun *table, size_t index,
                               GError **error)
{
    const Part *part = &table->layout.parts[index];
    g_auto(Query) query = query_start(table->run->db);
    const char **keys = ARENA_NEW(&query.arena, const char *, sheaf->found->len);
    for (size_t i = 0; i < sheaf->found->len; i++)
        keys[i] = found_at(sheaf, i)->key;
    query_add(&query, "SELECT w.column1");
    select_columns(&query, table, index);
    query_add(&query, " FROM ");
    if (!query_add_keys(&query, table->layout.parts->key, keys, sheaf->found->len, error))
        return NULL;
    query_add(&query, " JOIN %s AS t ON ", part->from);
    query_match_keys(&query, part->key);

    /* The same children must always come in the same order, to have the same hash. */
    g_autoptr(GPtrArray) own_key = primary_key_of(part->table);
    query_add(&query, " ORDER BY w.column1%s", own_key->len ? ", " : "");
    query_list(&query, "t", own_key);
    for (unsigned i = 0; own_key->len == 0 && i < part->columns->len; i++)
        query_add(&query, ", %u", i + 2);
    return db_stream(query.db, query_sql(&query), error);
}

static void give_children(Sheaf *sheaf, size_t parent, size_t index, GArray *tuples)
{
    Row *row = &found_at(sheaf, parent)->row;
    Children *children = (Children *)&row->children[index - 1];
    if (row->operation != ROW_DELETE && tuples->len > 0) {
        children->rows = arena_copy(&sheaf->arena, tuples->data, tuples->len * sizeof(Tuple));
        children->count = tuples->len;
    }
    g_array_set_size(tuples, 0);
}

static bool take_children(Sheaf *sheaf, const TableRun *table, size_t index, GError **error)
{
    g_autoptr(DbRows) rows = stream_children(sheaf, table, index, error);
    g_autoptr(GArray) tuples = g_array_new(false, false, sizeof(Tuple));
    size_t most_bytes = sheaf->bytes + MOST_BYTES;
    size_t parent = 0;
    for (const Cell *cells; rows && db_next(rows, &cells, error);) {
        size_t next = cells ? (size_t)cell_integer(cells[0]) : sheaf->found->len;
        if (next != parent)
            give_children(sheaf, parent, index, tuples);
        if (next != parent && (!cells || sheaf->bytes > most_bytes)) {
            sheaf->is_all &= !cells;
            g_array_set_size(sheaf->found, (unsigned)next);
            return true;
        }
        parent = next;
        Tuple tuple = take_columns(sheaf, table->run, &table->layout.parts[index], cells + 1,
                                   found_at(sheaf, parent));
        g_array_append_val(tuples, tuple);
    }
    return false;
}

/* Parents */

/* With `numbered`, each row starts with the index of the key that was asked for. */
static bool take_parents(Sheaf *sheaf, const TableRun *table, Sql sql, bool numbered,
                         GError **error)
{
    g_autoptr(DbRows) rows = db_stream(table->run->db, sql, error);
    for (const Cell *cells; rows && db_next(rows, &cells, error);) {
        size_t count = sheaf->found->len;
        if (cells && numbered && (size_t)cell_integer(cells[0]) != count)
            return repeated_key(error);
        if (!cells || sheaf->bytes > MOST_BYTES) {
            sheaf->is_all = !cells;
            return true;
        }
        if (!take_parent(sheaf, table, cells + numbered, error))
            return false;
        if (!numbered && count > 0 &&
            g_str_equal(found_at(sheaf, count - 1)->key, found_at(sheaf, count)->key))
            return repeated_key(error);
    }
    return false;
}

static bool read_sheaf(Sheaf *sheaf, const TableRun *table, Sql sql, bool numbered, GError **error)
{
    Db *db = table->run->db;
    sheaf->found = g_array_new(false, false, sizeof(Found));
    if (!db_begin(db, DB_READ, error) || !take_parents(sheaf, table, sql, numbered, error))
        return false;
    if (table->layout.count > 1)
        make_room_for_children(sheaf, &table->layout);
    for (size_t i = 1; i < table->layout.count && sheaf->found->len > 0; i++)
        if (!take_children(sheaf, table, i, error))
            return false;
    return db_commit(db, error);
}

void query_add_page(Query *query, const TableRun *table, size_t most)
{
    const GPtrArray *key = table->layout.parts->key;
    if (*table->position.after) {
        Cell *after = ARENA_NEW(&query->arena, Cell, key->len);
        key_read(table->position.after, after, key->len, &query->arena);
        query_add(query, " AND (");
        query_list(query, "t", key);
        for (unsigned i = 0; i < key->len; i++) {
            query_add(query, i ? ", " : ") > (");
            query_bind(query, after[i]);
        }
        query_add(query, ")");
    }
    query_add(query, " ORDER BY ");
    query_list(query, "t", key);
    query_add(query, " LIMIT %zu", most);
}

static void add_since(Query *query, const TableRun *table)
{
    const Part *parent = table->layout.parts;
    query_add(query, " AND (t.%s >= ", parent->changed->quoted);
    query_bind(query, cell_of_text(table->position.since));
    for (const Part *child = parent + 1; child < parent + table->layout.count; child++) {
        if (!child->changed)
            continue;
        query_add(query, " OR (");
        query_list(query, "t", parent->key);
        query_add(query, ") IN (SELECT ");
        query_list(query, "c", child->key);
        query_add(query, " FROM %s AS c WHERE c.%s >= ", child->from, child->changed->quoted);
        query_bind(query, cell_of_text(table->position.since));
        query_add(query, ")");
    }
    query_add(query, ")");
}

bool sheaf_read_next(Sheaf *sheaf, const TableRun *table, size_t most, GError **error)
{
    const Part *part = table->layout.parts;
    g_auto(Query) query = query_start(table->run->db);
    query_add(&query, "SELECT 1");
    query_select(&query, "t", part->key);
    select_columns(&query, table, 0);
    query_add(&query, " FROM %s AS t WHERE 1 = 1", part->from);
    if (*table->position.since && part->changed)
        add_since(&query, table);
    query_add_page(&query, table, most);
    return read_sheaf(sheaf, table, query_sql(&query), false, error);
}

/* A row's own key counts, as "a" may find "A". */
static void select_key_either_way(Query *query, const GPtrArray *key)
{
    for (unsigned i = 0; i < key->len; i++) {
        Column column = *(const Column *)key->pdata[i];
        g_autofree char *either =
            g_strdup_printf("coalesce(t.%s, w.column%u)", column.quoted, i + 2);
        column.quoted = either;
        column_append_select(query->db, g_string_append(query->text, ", "), NULL, &column);
    }
}

bool sheaf_read_keys(Sheaf *sheaf, const TableRun *table, const char *const *keys, size_t count,
                     GError **error)
{
    const Part *part = table->layout.parts;
    g_auto(Query) query = query_start(table->run->db);
    query_add(&query, "SELECT w.column1, CASE WHEN t.%s IS NOT NULL THEN 1 END",
              ((const Column *)part->key->pdata[0])->quoted);
    select_key_either_way(&query, part->key);
    select_columns(&query, table, 0);
    query_add(&query, " FROM ");
    if (!query_add_keys(&query, part->key, keys, MIN(count, query_most_keys(query.db, part->key)),
                        error))
        return false;
    query_add(&query, " LEFT JOIN %s AS t ON ", part->from);
    query_match_keys(&query, part->key);
    query_add(&query, " ORDER BY w.column1");
    return read_sheaf(sheaf, table, query_sql(&query), true, error);
}
