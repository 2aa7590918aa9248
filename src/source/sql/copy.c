#include "source/sql/copy.h"

#include "source/sql/batch.h"
#include "source/sql/failures.h"
#include "source/sql/key.h"
#include "source/sql/scan.h"

enum {
    FIRST_ROWS = 1000,
    MOST_ROWS = 10000,
};

static void end_copy(TableRun *table)
{
    TablePosition *position = &table->position;
    position->stage =
        position->must_sweep && *table->options->filter ? STAGE_SWEEPING : STAGE_FOLLOWING;
    position->must_sweep = false;
    position->after = position->since = "";
}

static bool begin_copy(TableRun *table, GError **error)
{
    log_line(door_log(table->run->door), "copying the table %s", table->options->name);
    table->position.stage = STAGE_COPYING;
    return !table->seen ||
           (seen_forget(table->seen, &table->notes, error) && scan_set_floors(table, error));
}

bool copy_table(TableRun *table, GError **error)
{
    TablePosition *position = &table->position;
    Run *run = table->run;
    if (position->stage == STAGE_NEW && !begin_copy(table, error))
        return false;
    table->sends_again = position->must_sweep || *position->since;
    size_t ceiling =
        table->layout.count > 1 ? query_most_keys(run->db, table->layout.parts->key) : MOST_ROWS;
    for (size_t most = MIN(FIRST_ROWS, ceiling); position->stage == STAGE_COPYING;) {
        g_auto(Sheaf) sheaf = {0};
        if (!run_wait_for_room(run, &most, error) || !sheaf_read_next(&sheaf, table, most, error))
            return false;
        size_t count = sheaf.found->len;
        if (sheaf.is_all && count < most)
            end_copy(table);
        else
            position->after =
                position_keep(position, g_array_index(sheaf.found, Found, count - 1).key);
        if (!batch_send(table, &sheaf, NULL, REASON_COPY, TURN_UPSERTS, error) ||
            !failures_collect(run->door, table->options->name, error))
            return false;
        most = MIN(sheaf.is_all ? 2 * count : count, ceiling);
    }
    log_line(door_log(run->door), "the table %s has been read to its end", table->options->name);
    return true;
}

static bool read_outsiders(const TableRun *table, GArray *wanted, Arena *arena, GError **error)
{
    const Part *part = table->layout.parts;
    g_auto(Query) query = query_start(table->run->db);
    query_add(&query, "SELECT 1");
    query_select(&query, "t", part->key);
    query_add(&query, " FROM (SELECT * FROM %s WHERE (%s\n) IS NOT TRUE) AS t WHERE 1 = 1",
              part->table->quoted, table->options->filter);
    for (unsigned i = 0; i < part->key->len; i++)
        query_add(&query, " AND t.%s IS NOT NULL", ((const Column *)part->key->pdata[i])->quoted);
    query_add_page(&query, table, MOST_ROWS);
    g_autoptr(DbRows) rows = db_query(query.db, query_sql(&query), error);
    for (const Cell *cells; rows && db_next(rows, &cells, NULL) && cells++;) {
        Wanted row = {.key = key_write(tuple_read(query.db, part->key, &cells, arena), arena),
                      .gone = GONE_DELETE_IF_SENT};
        g_array_append_val(wanted, row);
    }
    return rows != NULL;
}

bool copy_sweep(TableRun *table, GError **error)
{
    TablePosition *position = &table->position;
    while (position->stage == STAGE_SWEEPING) {
        g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(Wanted));
        g_auto(Arena) arena = {0};
        table->sends_again = true;
        if ((*table->options->filter && !read_outsiders(table, wanted, &arena, error)) ||
            !batch_send_wanted(table, wanted, REASON_COPY, TURN_DELETES, error))
            return false;
        if (wanted->len > 0) {
            position->after =
                position_keep(position, g_array_index(wanted, Wanted, wanted->len - 1).key);
        } else {
            end_copy(table);
            position->sent_all = !*table->options->filter;
        }
        if (!table_store(table, NULL, error))
            return false;
    }
    return true;
}
