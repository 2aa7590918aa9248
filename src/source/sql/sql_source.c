#include "source/sql/sql_source.h"

#include "database/versions.h"
#include "format/jsonl_format.h"
#include "source/sql/audit.h"
#include "source/sql/batch.h"
#include "source/sql/copy.h"
#include "source/sql/failures.h"
#include "source/sql/orders.h"
#include "source/sql/scan.h"

static bool check(const SourceOptions *options, const char **key, GError **error)
{
    *key = "Format";
    if (options->format != &jsonl_format)
        return fail(error, "rows travel as JSONL; remove Format");
    *key = "Source";
    if (!*options->sql.database)
        return fail(error, "Source: SQL needs a line such as \"Source Database: "
                           "Driver=SQLite3;Database=ship.db\"");
    return options->sql.tables->len > 0 ||
           fail(error, "Source: SQL needs a line such as \"Source Table: orders\"");
}

static char *place(const SourceOptions *options)
{
    return db_place(options->sql.database, options->line->folder);
}

Db *sql_source_connect(const SourceOptions *options, const atomic_bool *cancelled, GError **error)
{
    return db_open(&(DbOptions){.connection = options->sql.database,
                                .folder = options->line->folder,
                                .timeout = options->line->timeout,
                                .cancelled = cancelled},
                   error);
}

static bool read_layout(Layout *layout, Db *db, const SourceTable *options, GError **error)
{
    return layout_read(layout, db, options, error) &&
           (!*options->audit_table || audit_check(db, layout, error));
}

static bool open_table(TableRun *table, GError **error)
{
    const Run *run = table->run;
    const char *name = table->options->name;
    if (!*table->options->audit_table)
        table->seen = seen_new(run->door, name);
    return position_read(&table->position, door_tray(run->door), table->options, error) &&
           read_layout(&table->layout, run->db, table->options, error) &&
           versions_are_kept(run->db, name, &table->is_two_way, error) &&
           failures_collect(run->door, name, error);
}

static void close_table(TableRun *table)
{
    layout_clear(&table->layout);
    position_clear(&table->position);
    g_clear_pointer(&table->seen, seen_free);
    notes_clear(&table->notes);
}

static void apply_settings(TableRun *table)
{
    TablePosition *position = &table->position;
    Door *door = table->run->door;
    position->sent_all |= !*table->options->filter;
    /* Where both ends write, only whole rows make them end equal. */
    if (!table->run->options->only_changed_columns || table->is_two_way)
        position->salt = 0;
    else if (!position->salt)
        position->salt = g_get_real_time();
    if (position_take_news(position)) {
        g_autofree char *warning = position_warning(position, door_options(door)->line->folder);
        log_line(door_log(door), "%s", warning);
    }
}

static bool send_upserts(TableRun *table, GError **error)
{
    apply_settings(table);
    bool is_new = table->position.stage == STAGE_NEW;
    /* A new copy has all that was there when it began. */
    return failures_retry(table, TURN_UPSERTS, error) &&
           (table->seen || !is_new || audit_consume(table, TURN_DELETES, true, error)) &&
           (table->position.stage > STAGE_COPYING || copy_table(table, error)) &&
           (is_new || (table->seen ? scan_table(table, error)
                                   : audit_consume(table, TURN_UPSERTS, false, error)));
}

static bool send_deletes(TableRun *table, GError **error)
{
    return (!table->has_deletes ||
            (failures_retry(table, TURN_DELETES, error) &&
             (table->seen || audit_consume(table, TURN_DELETES, false, error)))) &&
           copy_sweep(table, error) && table_store(table, NULL, error);
}

static bool name_table(const SourceTable *table, GError **error)
{
    g_prefix_error(error, "reading %s: ", table->name);
    return false;
}

static bool take_turns(Run *run, TableRun *tables, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (!open_table(&tables[i], error))
            return name_table(tables[i].options, error);
    if (!db_clock_read(run->db, &run->clock, error) || !batch_recall_version(run, error) ||
        !orders_carry_out(run, tables, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!send_upserts(&tables[i], error))
            return name_table(tables[i].options, error);
    for (size_t i = count; i-- > 0;)
        if (!send_deletes(&tables[i], error))
            return name_table(tables[i].options, error);
    return true;
}

static void poll_tables(Door *door, Outcome *failure)
{
    const SourceOptions *options = door_options(door);
    g_autoptr(GError) error = NULL;
    g_autoptr(Db) db = sql_source_connect(options, door_is_closing(door), &error);
    Run run = {
        .door = door, .options = &options->sql, .db = db, .is_by_hand = door_is_for_one_run(door)};
    size_t count = options->sql.tables->len;
    g_autofree TableRun *tables = g_new(TableRun, count);
    for (size_t i = 0; i < count; i++)
        tables[i] = (TableRun){.run = &run, .options = options->sql.tables->pdata[i]};
    bool done = db && take_turns(&run, tables, count, &error);
    for (size_t i = 0; i < count; i++)
        close_table(&tables[i]);

    if (!done && error->code == VERDICT_NONE)
        door_poll_again(door);
    else if (!done)
        outcome_set(failure,
                    error->code == VERDICT_TRY_LATER ? VERDICT_TRY_LATER : VERDICT_SETUP_PROBLEM,
                    "%s", error->message);
}

/* A tray that fails here fails the next run too, which says so. */
static void take_stock(Door *door, int64_t next_run)
{
    const GPtrArray *tables = door_options(door)->sql.tables;
    for (unsigned i = 0; i < tables->len; i++) {
        const SourceTable *table = tables->pdata[i];
        g_auto(TablePosition) position = {0};
        if (!position_read(&position, door_tray(door), table, NULL))
            return;
        position_publish(&position, door_readings(door));
        readings_set(door_readings(door),
                     (Reading){"table", table->name, "next_transfer", READING_TIME, next_run});
        if (!failures_collect(door, table->name, NULL) ||
            !failures_publish(door, table->name, NULL))
            return;
    }
}

static bool try_table(Db *db, const SourceTable *table, GError **error)
{
    g_auto(Layout) layout = {0};
    bool works = read_layout(&layout, db, table, error);
    for (size_t i = 0; works && i < layout.count; i++) {
        g_auto(Query) query = query_start(db);
        query_add(&query, "SELECT 1");
        query_select(&query, "t", layout.parts[i].columns);
        query_add(&query, " FROM %s AS t LIMIT 0", layout.parts[i].from);
        g_autoptr(DbRows) rows = db_query(db, query_sql(&query), error);
        works = rows != NULL;
    }
    return works || name_table(table, error);
}

static Contact contact(const SourceOptions *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Db) db = sql_source_connect(options, NULL, &error);
    if (!db)
        return (Contact){false, STEP_CONNECT, g_strdup(error->message)};
    for (unsigned i = 0; i < options->sql.tables->len; i++)
        if (!try_table(db, options->sql.tables->pdata[i], &error))
            return (Contact){false, STEP_REPLY, g_strdup(error->message)};
    return (Contact){true, STEP_REPLY,
                     g_strdup("its tables, columns and filters can be read; no row was")};
}

const Source sql_source = {
    .name = "SQL",
    .default_time = "every 1m",
    .format = &jsonl_format,
    .ordering_key = row_ordering_key,
    /* Rows are safe where they are, and one that waits there is sent only once, however often it
     * changes. */
    .max_waiting = 50000,
    .keys = OWN_KEYS("Source Database", "Source Table", "Source Tables", "Key", "Columns", "Filter",
                     "Changed Column", "Audit Table", "Overlap", "Read Delay",
                     "Only Changed Columns", "Sending Site", "Peer", "Relay"),
    .check = check,
    .place = place,
    .poll = poll_tables,
    .take_stock = take_stock,
    .contact = contact,
};
