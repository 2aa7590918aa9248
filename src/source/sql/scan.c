#include "source/sql/scan.h"

#include "source/sql/batch.h"
#include "source/sql/hash.h"
#include "source/sql/key.h"

enum {
    MARGIN_ROWS = 256,
    MOST_KEYS_HELD = 100000,
};

/* Floors */

static Cell cell_at(const char *word, Arena *arena)
{
    Cell cell;
    key_read(word, &cell, 1, arena);
    return cell;
}

static void add_bound(Query *query, const Part *part, const char *comparison, Cell bound)
{
    if (bound.kind == CELL_NULL)
        return;
    query_add(query, " AND c.%s %s ", part->changed->quoted, comparison);
    query_bind(query, bound);
}

/* The value that has a margin of rows between it and `limit`; NULL if there are too few. */
static bool find_margin(Db *db, const Part *part, Cell floor, Cell limit, Cell *value, Arena *arena,
                        GError **error)
{
    g_auto(Query) query = query_start(db);
    column_append_select(db, g_string_append(query.text, "SELECT "), "c", part->changed);
    query_add(&query, " FROM %s AS c WHERE c.%s IS NOT NULL", part->table->quoted,
              part->changed->quoted);
    add_bound(&query, part, ">", floor);
    add_bound(&query, part, "<=", limit);
    query_add(&query, " ORDER BY c.%s DESC LIMIT 1 OFFSET %d", part->changed->quoted, MARGIN_ROWS);
    g_autoptr(DbRows) rows = db_query(db, query_sql(&query), error);
    const Cell *cells;
    if (!rows || !db_next(rows, &cells, error))
        return false;
    *value = cells ? column_read(db, part->changed,
                                 (Cell){cells->kind, arena_span(arena, cells->bytes)}, arena)
                   : cell_of_text(NULL);
    return true;
}

static bool find_limit(const Run *run, const Part *part, Cell sample, Cell *limit, Arena *arena,
                       GError **error)
{
    int64_t time = run->clock.now - run->options->overlap - run->options->read_delay;
    return time_like(sample, part->changed, run->clock, time, limit, arena) ||
           db_fail(error, VERDICT_SETUP_PROBLEM,
                   "the Changed Column %s must hold numbers, or times like 2027-01-31 14:05:09; "
                   "choose another, or use an Audit Table",
                   part->changed->name);
}

/* A counter says nothing of time, so it is the floor once Overlap has passed since it was seen. */
static void follow_counter(const Run *run, Floor *floor, const char *value)
{
    int64_t age = run->clock.now - floor->next_seen_at;
    if (*floor->next && age >= 0 && age < run->options->overlap)
        return;
    *floor = (Floor){*floor->next && age >= 0 ? floor->next : floor->value, value, run->clock.now};
}

/* Lowers `floor` if the clock was set back, and finds what it will be after a whole scan. */
static bool plan_floor(const Run *run, const Part *part, Floor *floor, Floor *next, Arena *arena,
                       GError **error)
{
    Cell value = cell_at(floor->value, arena), limit = cell_of_text(NULL), sample;
    if (value.kind != CELL_NULL && !find_limit(run, part, value, &limit, arena, error))
        return false;
    if (limit.kind != CELL_NULL && time_is_after(value, limit, part->changed))
        floor->value = key_of_cell(value = limit, arena);
    *next = *floor;

    if (!find_margin(run->db, part, value, cell_of_text(NULL), &sample, arena, error))
        return false;
    if (sample.kind == CELL_NULL)
        return true;
    if (!find_limit(run, part, sample, &limit, arena, error))
        return false;
    if (limit.kind == CELL_NULL)
        follow_counter(run, next, key_of_cell(sample, arena));
    else if (!find_margin(run->db, part, value, limit, &sample, arena, error))
        return false;
    else if (sample.kind != CELL_NULL)
        next->value = key_of_cell(sample, arena);
    return true;
}

static Floor *plan_floors(TableRun *table, GError **error)
{
    TablePosition *position = &table->position;
    Floor *next =
        arena_copy(&position->arena, position->floors, table->layout.count * sizeof *next);
    for (size_t i = 0; i < table->layout.count; i++)
        if (table->layout.parts[i].changed &&
            !plan_floor(table->run, &table->layout.parts[i], &position->floors[i], &next[i],
                        &position->arena, error))
            return NULL;
    return next;
}

bool scan_set_floors(TableRun *table, GError **error)
{
    Floor *next = plan_floors(table, error);
    if (next)
        table->position.floors = next;
    return next != NULL;
}

/* Searching. Only keys are held, so that no lock is while the folder pushes back. */

typedef struct {
    TableRun *table;
    GArray *wanted;
    GHashTable *keys;
    Arena arena;
} Search;

static void search_clear(Search *search)
{
    g_array_unref(search->wanted);
    g_hash_table_unref(search->keys);
    arena_clear(&search->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static bool is_full(const Search *search)
{
    return search->wanted->len == MOST_KEYS_HELD;
}

/* A row with children cannot be judged without them. */
static bool is_judged_here(const TableRun *table)
{
    return table->layout.count == 1;
}

static DbRows *stream_candidates(const TableRun *table, size_t index, bool nulls, GError **error)
{
    const Part *parent = table->layout.parts, *part = parent + index;
    const char *alias = index ? "t" : "c";
    g_auto(Query) query = query_start(table->run->db);
    query_add(&query, "SELECT ");
    if (table->run->options->read_delay)
        column_append_select(query.db, query.text, "c", part->changed);
    else
        query_add(&query, "NULL");
    query_select(&query, alias, parent->key);
    if (is_judged_here(table))
        query_select(&query, alias, parent->columns);
    query_add(&query, " FROM %s AS c", part->from);
    if (index) {
        query_add(&query, " JOIN %s AS t ON (", parent->from);
        query_list(&query, "t", parent->key);
        query_add(&query, ") = (");
        query_list(&query, "c", part->key);
        query_add(&query, ")");
    }
    query_add(&query, " WHERE c.%s IS %sNULL", part->changed->quoted, nulls ? "" : "NOT ");
    if (!nulls) {
        add_bound(&query, part, ">", cell_at(table->position.floors[index].value, &query.arena));
        query_add(&query, " ORDER BY c.%s", part->changed->quoted);
    }
    return db_stream(query.db, query_sql(&query), error);
}

static bool look_at(Search *search, const Part *part, const Cell *cells, Arena *scratch,
                    GError **error)
{
    const TableRun *table = search->table;
    const Run *run = table->run;
    Cell changed = column_read(run->db, part->changed, *cells++, scratch);
    Row row = {.key = tuple_read(run->db, table->layout.parts->key, &cells, scratch)};
    if (!check_key(row.key, error))
        return false;
    uint64_t key_hash = hash_tuple(0, row.key);
    if (is_judged_here(table))
        row.columns = tuple_read(run->db, part->columns, &cells, scratch);
    if ((is_judged_here(table) ? seen_matches(table->seen, (Sighting){key_hash, hash_content(&row)})
                               : seen_was_met(table->seen, key_hash)) ||
        (changed.kind != CELL_NULL &&
         time_is_recent(changed, run->clock, run->options->read_delay)))
        return true;
    if (g_hash_table_contains(search->keys, key_write(row.key, scratch)))
        return true;
    char *key = key_write(row.key, &search->arena);
    g_hash_table_add(search->keys, key);
    g_array_append_vals(search->wanted, &(Wanted){.key = key}, 1);
    return true;
}

static bool search_part(Search *search, size_t index, bool nulls, GError **error)
{
    const Part *part = &search->table->layout.parts[index];
    if (!part->changed || is_full(search))
        return true;
    g_autoptr(DbRows) rows = stream_candidates(search->table, index, nulls, error);
    for (const Cell *cells; rows && db_next(rows, &cells, error);) {
        g_auto(Arena) scratch = {0};
        if (!cells || is_full(search))
            return true;
        if (!look_at(search, part, cells, &scratch, error))
            return false;
    }
    return false;
}

static bool search_table(Search *search, GError **error)
{
    Db *db = search->table->run->db;
    if (!db_begin(db, DB_READ, error))
        return false;
    for (size_t i = 0; i < search->table->layout.count; i++)
        if (!search_part(search, i, true, error) || !search_part(search, i, false, error))
            return false;
    return db_commit(db, error);
}

bool scan_table(TableRun *table, GError **error)
{
    Floor *next = plan_floors(table, error);
    if (!next || !seen_load(table->seen, error))
        return false;
    for (bool more = true; more;) {
        g_auto(Search) search = {.table = table,
                                 .wanted = g_array_new(false, false, sizeof(Wanted)),
                                 .keys = g_hash_table_new(g_str_hash, g_str_equal)};
        if (!search_table(&search, error) ||
            !batch_send_wanted(table, search.wanted, REASON_CHANGED, TURN_UPSERTS, error))
            return false;
        more = is_full(&search);
    }
    table->position.floors = next;
    return seen_tidy(table->seen, &table->notes, error) && table_store(table, NULL, error);
}
