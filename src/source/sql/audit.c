#include "source/sql/audit.h"

#include "source/sql/audit_script.h"
#include "source/sql/batch.h"
#include "source/sql/key.h"

#define HOW_TO_INSTALL "run what 'smm sync --install-audit' prints"

static Table *describe(Db *db, const SourceTable *options, GError **error)
{
    g_autoptr(GError) why = NULL;
    Table *audit = table_describe(db, options->audit_table, &why);
    if (!audit && why->code == VERDICT_SETUP_PROBLEM)
        db_fail(error, VERDICT_SETUP_PROBLEM, "the Audit Table %s is missing; " HOW_TO_INSTALL,
                options->audit_table);
    else if (!audit)
        g_propagate_error(error, g_steal_pointer(&why));
    return audit;
}

bool audit_check(Db *db, const Layout *layout, GError **error)
{
    g_autoptr(Table) audit = describe(db, layout->parts->options, error);
    for (size_t i = 0; audit && i < layout->count; i++) {
        bool found;
        if (!audit_has_triggers(db, layout, i, &found, error))
            return false;
        if (!found)
            return db_fail(
                error, VERDICT_SETUP_PROBLEM,
                "%s has no trigger that logs its name and Key in the Audit Table; " HOW_TO_INSTALL
                ", and then 'smm sync --full'",
                layout->parts[i].options->name);
    }
    return audit != NULL;
}

typedef struct {
    int64_t id;
    unsigned wanted; /* its index */
} Entry;

/* Some rows of the audit table. */
typedef struct {
    GArray *entries;
    GArray *wanted;      /* each key once */
    GHashTable *indexes; /* by key */
    Arena arena;
} Extract;

static void extract_clear(Extract *extract)
{
    g_array_unref(extract->entries);
    g_array_unref(extract->wanted);
    g_hash_table_unref(extract->indexes);
    arena_clear(&extract->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Extract, extract_clear)

static void add_entry(Extract *extract, const TableRun *table, const Cell *cells)
{
    Entry entry = {cell_integer(cells[0]), extract->wanted->len};
    /* There is no note of rows that were sent before the tray was new, or that came from the other
     * end a moment ago. */
    bool must_delete =
        cell_integer(cells[1]) && (table->is_two_way || table->position.stage == STAGE_NEW);
    cells += 2;
    Tuple tuple = tuple_read(table->run->db, table->layout.parts->key, &cells, &extract->arena);
    char *key = key_write(tuple, &extract->arena);
    void *index;
    if (g_hash_table_lookup_extended(extract->indexes, key, NULL, &index)) {
        entry.wanted = GPOINTER_TO_UINT(index);
    } else {
        g_hash_table_insert(extract->indexes, key, GUINT_TO_POINTER(entry.wanted));
        Wanted wanted = {.key = key, .gone = GONE_DELETE_IF_SENT};
        if (key_has_null(tuple)) {
            wanted.gone = GONE_IGNORE;
            log_line(door_log(table->run->door),
                     "a row of %s has NULL in its Key, and is not sent until it has a value",
                     table->options->name);
        }
        g_array_append_val(extract->wanted, wanted);
    }
    if (must_delete && !key_has_null(tuple))
        g_array_index(extract->wanted, Wanted, entry.wanted).gone = GONE_DELETE;
    g_array_append_val(extract->entries, entry);
}

static bool read_extract(Extract *extract, const TableRun *table, const Table *audit, int64_t after,
                         size_t most, GError **error)
{
    const Run *run = table->run;
    const GPtrArray *key = table->layout.parts->key;
    g_auto(Query) query = query_start(run->db);
    query_add(&query, "SELECT id, deleted");
    for (unsigned i = 0; i < key->len; i++) {
        g_autofree char *name = g_strdup_printf("key%u", i + 1);
        column_append_select(run->db, g_string_append(query.text, ", "), NULL,
                             &(Column){.quoted = name});
    }
    query_add(&query, " FROM %s WHERE consumed_at IS NULL AND table_name = ", audit->quoted);
    query_bind(&query, cell_of_text(table->options->name));
    query_add(&query, " AND id > ");
    query_bind(&query, cell_of_integer(after, &query.arena));
    /* What is logged during a run is left for the next, so that it ends. */
    query_add(&query, " AND changed_at NOT BETWEEN ");
    query_bind(&query, time_as_cell(run->clock.now + MILLISECOND - run->options->read_delay, "+00",
                                    &query.arena));
    query_add(&query, " AND ");
    query_bind(&query, time_as_cell(run->clock.now + g_get_monotonic_time() - run->clock.read_at,
                                    "+00", &query.arena));
    query_add(&query, " ORDER BY id LIMIT %zu", most);
    g_autoptr(DbRows) rows = db_query(run->db, query_sql(&query), error);
    for (const Cell *cells; rows && db_next(rows, &cells, NULL) && cells;)
        add_entry(extract, table, cells);
    return rows != NULL;
}

static bool mark_consumed(const Extract *extract, const Run *run, const Table *audit,
                          const GPtrArray *id, GError **error)
{
    g_auto(Query) query = query_start(run->db);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    for (unsigned i = 0; i < extract->entries->len; i++) {
        const Entry *entry = &g_array_index(extract->entries, Entry, i);
        if (!g_array_index(extract->wanted, Wanted, entry->wanted).is_left)
            g_ptr_array_add(ids,
                            key_of_cell(cell_of_integer(entry->id, &query.arena), &query.arena));
    }
    query_add(&query, "UPDATE %s SET consumed_at = ", audit->quoted);
    query_bind(&query, time_as_cell(run->clock.now, "+00", &query.arena));
    query_add(&query, " WHERE id IN (SELECT column2 FROM ");
    if (ids->len == 0)
        return true;
    if (!query_add_keys(&query, id, (const char *const *)ids->pdata, ids->len, error))
        return false;
    query_add(&query, ")");
    return db_run(run->db, query_sql(&query), NULL, error);
}

static bool drop_old(const TableRun *table, const Table *audit, GError **error)
{
    g_auto(Query) query = query_start(table->run->db);
    query_add(&query,
              "DELETE FROM %s WHERE id IN (SELECT id FROM %s WHERE table_name = ", audit->quoted,
              audit->quoted);
    query_bind(&query, cell_of_text(table->options->name));
    query_add(&query, " AND consumed_at < ");
    query_bind(&query, time_as_cell(table->run->clock.now - AUDIT_KEPT_FOR, "+00", &query.arena));
    query_add(&query, " LIMIT 10000)");
    return db_run(query.db, query_sql(&query), NULL, error);
}

bool audit_consume(TableRun *table, Turn turn, bool before_copy, GError **error)
{
    Run *run = table->run;
    g_autoptr(Table) audit = describe(run->db, table->options, error);
    if (!audit)
        return false;
    g_autoptr(GPtrArray) id = primary_key_of(audit);
    if (id->len != 1)
        return db_fail(error, VERDICT_SETUP_PROBLEM, "%s is not an audit table; " HOW_TO_INSTALL,
                       audit->name);
    size_t most = query_most_keys(run->db, id);
    for (int64_t after = 0;;) {
        g_auto(Extract) extract = {.entries = g_array_new(false, false, sizeof(Entry)),
                                   .wanted = g_array_new(false, false, sizeof(Wanted)),
                                   .indexes = g_hash_table_new(g_str_hash, g_str_equal)};
        if (!run_wait_for_room(run, &most, error) ||
            !read_extract(&extract, table, audit, after, most, error))
            return false;
        unsigned count = extract.entries->len;
        if (count == 0)
            return true;
        if (!batch_send_wanted(table, extract.wanted,
                               before_copy ? REASON_BEFORE_COPY : REASON_CHANGED, turn, error) ||
            !mark_consumed(&extract, run, audit, id, error) || !drop_old(table, audit, error))
            return false;
        if (count < most)
            return true;
        after = g_array_index(extract.entries, Entry, count - 1).id;
    }
}

bool audit_rewind(const TableRun *table, const char *since, GError **error)
{
    g_autoptr(Table) audit = describe(table->run->db, table->options, error);
    if (!audit)
        return false;
    g_auto(Query) query = query_start(table->run->db);
    query_add(&query, "UPDATE %s SET consumed_at = NULL WHERE table_name = ", audit->quoted);
    query_bind(&query, cell_of_text(table->options->name));
    query_add(&query, " AND changed_at >= ");
    query_bind(&query, cell_of_text(since));
    return db_run(query.db, query_sql(&query), NULL, error);
}
