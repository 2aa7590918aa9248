#include "report/facts.h"

#include "report/json.h"
#include "util/clock.h"

static const char *const health_names[] = {
    [HEALTH_WELL] = "well",
    [HEALTH_NEEDS_A_LOOK] = "needs-a-look",
    [HEALTH_BROKEN] = "broken",
};

static void put_text(GString *out, const char *key, const char *text)
{
    if (text)
        json_put_text(out, key, text);
    else
        json_put_null(out, key);
}

static void put_count_if(GString *out, const char *key, bool applies, uint64_t count)
{
    if (applies)
        json_put_count(out, key, count);
    else
        json_put_null(out, key);
}

static void put_time(GString *out, const char *key, int64_t time)
{
    put_text(out, key, time ? clock_text(time).text : NULL);
}

static void put_files(GString *out, const Facts *facts)
{
    json_put_open(out, "held_files", '[');
    for (unsigned i = 0; i < facts->held->len; i++) {
        const HeldFact *file = &g_array_index(facts->held, HeldFact, i);
        json_put_open(out, NULL, '{');
        put_text(out, "name", file->name);
        put_text(out, "reason", file->reason);
        put_time(out, "since", file->since);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_open(out, "rejected_files", '[');
    for (unsigned i = 0; i < facts->rejected_files->len; i++)
        json_put_text(out, NULL, facts->rejected_files->pdata[i]);
    json_put_close(out, ']');
}

static void put_reading(GString *out, PanelColumn column, int64_t value)
{
    bool is_duration = column.kind == READING_DURATION, is_known = value != PANEL_NO_VALUE;
    g_autofree char *key = g_strconcat(column.name, is_duration ? "_seconds" : "", NULL);
    if (column.kind == READING_TIME)
        put_time(out, key, is_known ? value : 0);
    else
        put_count_if(out, key, is_known, (uint64_t)(is_duration ? value / SECOND : value));
}

static void put_panel(GString *out, const Panel *panel)
{
    json_put_open(out, panel->topic, '{');
    for (unsigned i = 0; i < panel->rows->len; i++) {
        const PanelRow *row = &g_array_index(panel->rows, PanelRow, i);
        json_put_open(out, row->subject, '{');
        for (unsigned column = 0; column < panel->column_count; column++)
            put_reading(out, panel->columns[column], row->values[column]);
        json_put_close(out, '}');
    }
    json_put_close(out, '}');
}

static void put_facts(GString *out, const Facts *facts)
{
    put_text(out, "path", facts->path);
    put_text(out, "label", facts->label);
    put_text(out, "url", *facts->url ? facts->url : NULL);
    put_text(out, "source", facts->source);
    put_text(out, "format", facts->format->name);
    put_text(out, "status", facts->status_name);
    put_text(out, "health", health_names[facts->health]);
    put_text(out, "problem", facts->problem);
    json_put_flag(out, "paused", facts->paused);
    json_put_flag(out, "daemon_alive", facts->daemon_alive);
    json_put_flag(out, "daemon_died", facts->daemon_died);
    json_put_count(out, "waiting", facts->waiting);
    json_put_count(out, "waiting_files", facts->waiting_files);
    put_count_if(out, "oldest_waiting_seconds", facts->oldest_waiting_at,
                 (uint64_t)(MAX(facts->read_at - facts->oldest_waiting_at, 0) / SECOND));
    put_count_if(out, "inbox_files", facts->is_inbox, facts->inbox_files);
    json_put_count(out, "accepted", facts->accepted);
    json_put_count(out, "rejected", facts->rejected);
    put_time(out, "last_success", facts->last_success_at);
    put_time(out, "next_retry", facts->next_retry_at);
    put_files(out, facts);
    put_count_if(out, "free_bytes", facts->disk_bytes, facts->free_bytes);
    json_put_flag(out, "low_disk", facts->low_disk);
    put_text(out, "certificate_warning", facts->certificate_warning);
    json_put_open(out, "readings", '{');
    for (unsigned i = 0; facts->panels && i < facts->panels->len; i++)
        put_panel(out, &g_array_index(facts->panels, Panel, i));
    json_put_close(out, '}');
}

void facts_append_json(GString *out, const GPtrArray *all)
{
    g_string_append(out, "{\"connections\": [");
    for (unsigned i = 0; i < all->len; i++) {
        g_string_append(out, i > 0 ? ",\n  {" : "\n  {");
        put_facts(out, all->pdata[i]);
        json_put_close(out, '}');
    }
    g_string_append(out, "\n]}\n");
}
