#include "source/sql/orders.h"

#include "source/sql/audit.h"
#include "source/sql/key.h"
#include "source/sql/query.h"

#include <inttypes.h>

#define PREFIX "sql order "

bool order_give(Tray *tray, const char *order, GError **error)
{
    g_autofree char *key = g_strdup_printf(PREFIX "%" PRId64, g_get_real_time());
    Bookmark bookmark = {span_of(key), span_of(order), 0};
    return tray_store(tray, (Deposit){.bookmarks = &bookmark, .bookmark_count = 1}, error);
}

static GDateTime *parse(const char *date)
{
    static const char midnight[] = "2027-01-31 00:00:00";
    if (!g_regex_match_simple("^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}(:[0-9]{2}){1,2})?\\z",
                              date, 0, 0))
        return NULL;
    g_autofree char *whole = g_strconcat(date, &midnight[strlen(date)], "Z", NULL);
    return g_date_time_new_from_iso8601(whole, NULL);
}

/* As text, a bare date sorts before its own midnight. */
char *order_since(const char *date)
{
    g_autoptr(GDateTime) time = parse(date);
    if (!time)
        return NULL;
    return g_date_time_format(time, g_date_time_to_unix(time) % (DAY / SECOND) ? "%F %T" : "%F");
}

/* SQLite's types are only hints. */
static bool holds_dates(const TableRun *table)
{
    for (size_t i = 0; i < table->layout.count; i++) {
        const Column *column = table->layout.parts[i].changed;
        g_auto(Query) query = query_start(table->run->db);
        if (!column)
            continue;
        query_add(&query, "SELECT CAST(min(%s) AS text) FROM %s", column->quoted,
                  table->layout.parts[i].table->quoted);
        g_autoptr(DbRows) rows = db_query(query.db, query_sql(&query), NULL);
        const Cell *cells;
        if (!rows || !db_next(rows, &cells, NULL) ||
            !memchr(cells->bytes.data, '-', cells->bytes.length))
            return false;
    }
    return true;
}

static void copy_since(TableRun *table, const char *since, int64_t time)
{
    TablePosition *position = &table->position;
    bool is_first = position->stage == STAGE_NEW && !position->must_sweep;
    if ((position->stage != STAGE_FOLLOWING && !is_first) || !holds_dates(table)) {
        position_restart(position);
        return;
    }
    Cell just_before = time_as_cell(time - 1, "", &position->arena);
    for (size_t i = 0; is_first && i < table->layout.count; i++)
        position->floors[i].value = key_of_cell(just_before, &position->arena);
    position->stage = STAGE_COPYING;
    position->since = position_keep(position, since);
}

static bool carry_out(TableRun *table, const char *order, GError **error)
{
    g_autoptr(GDateTime) since = parse(order);
    int64_t time = since ? g_date_time_to_unix(since) * SECOND : 0;
    if (g_str_equal(order, ORDER_FULL))
        position_restart(&table->position);
    if (since && table->seen)
        copy_since(table, order, time);
    if (!since || table->seen)
        return true;
    /* The date's zone is not known here. */
    if (time - DAY < table->run->clock.now - AUDIT_KEPT_FOR)
        position_restart(&table->position);
    table->position.salt = 0;
    return audit_rewind(table, order, error);
}

static bool take_first(void *pair, Span key, Span value)
{
    *(GStrv *)pair = g_new0(char *, 3);
    (*(GStrv *)pair)[0] = span_dup(key);
    (*(GStrv *)pair)[1] = span_dup(value);
    return false;
}

bool orders_carry_out(Run *run, TableRun *tables, size_t count, GError **error)
{
    for (;;) {
        g_auto(GStrv) order = NULL;
        if (!notes_visit(run->door, PREFIX, NULL, take_first, (void *)&order, error))
            return false;
        if (!order)
            return true;
        run->is_by_hand = true;
        g_auto(Notes) notes = {0};
        notes_set(&notes, order[0], span_of(""));
        for (size_t i = 0; i < count; i++) {
            if (!carry_out(&tables[i], order[1], error))
                return false;
            position_note(&tables[i].position, &notes);
        }
        if (!notes_store(&notes, run->door, NULL, error))
            return false;
    }
}
