#include "report/facts.h"

#include "util/clock.h"
#include "util/text.h"

static const char *const health_names[] = {
    [HEALTH_WELL] = "well",
    [HEALTH_NEEDS_A_LOOK] = "needs-a-look",
    [HEALTH_BROKEN] = "broken",
};

static void separate(GString *out)
{
    char last = out->str[out->len - 1];
    if (last != '{' && last != '[')
        g_string_append(out, ", ");
}

static void put(GString *out, const char *key, const char *value)
{
    separate(out);
    g_string_append_c(out, '"');
    g_string_append(out, key);
    g_string_append(out, "\": ");
    g_string_append(out, value);
}

static void put_text(GString *out, const char *key, const char *text)
{
    put(out, key, text ? "" : "null");
    if (text)
        text_append_json(out, span_of(text));
}

static void put_number(GString *out, const char *key, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    g_snprintf(digits, sizeof digits, "%" G_GUINT64_FORMAT, number);
    put(out, key, digits);
}

static void put_time(GString *out, const char *key, int64_t time)
{
    put_text(out, key, time ? clock_text(time).text : NULL);
}

static void put_flag(GString *out, const char *key, bool flag)
{
    put(out, key, flag ? "true" : "false");
}

static void put_files(GString *out, const Facts *facts)
{
    put(out, "held_files", "[");
    for (unsigned i = 0; i < facts->held->len; i++) {
        const HeldFact *file = &g_array_index(facts->held, HeldFact, i);
        separate(out);
        g_string_append_c(out, '{');
        put_text(out, "name", file->name);
        put_text(out, "reason", file->reason);
        put_time(out, "since", file->since);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
    put(out, "rejected_files", "[");
    for (unsigned i = 0; i < facts->rejected_files->len; i++) {
        separate(out);
        text_append_json(out, span_of(facts->rejected_files->pdata[i]));
    }
    g_string_append_c(out, ']');
}

static void put_reading(GString *out, PanelColumn column, int64_t value)
{
    bool is_duration = column.kind == READING_DURATION;
    g_autofree char *key = g_strconcat(column.name, is_duration ? "_seconds" : "", NULL);
    if (value == PANEL_NO_VALUE)
        put(out, key, "null");
    else if (column.kind == READING_TIME)
        put_time(out, key, value);
    else
        put_number(out, key, (uint64_t)(is_duration ? value / SECOND : value));
}

static void put_panel(GString *out, const Panel *panel)
{
    put(out, panel->topic, "{");
    for (unsigned i = 0; i < panel->rows->len; i++) {
        const PanelRow *row = &g_array_index(panel->rows, PanelRow, i);
        separate(out);
        text_append_json(out, span_of(row->subject));
        g_string_append(out, ": {");
        for (unsigned column = 0; column < panel->column_count; column++)
            put_reading(out, panel->columns[column], row->values[column]);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, '}');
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
    put_flag(out, "paused", facts->paused);
    put_flag(out, "daemon_alive", facts->daemon_alive);
    put_flag(out, "daemon_died", facts->daemon_died);
    put_number(out, "waiting", facts->waiting);
    put_number(out, "waiting_files", facts->waiting_files);
    if (facts->oldest_waiting_at)
        put_number(out, "oldest_waiting_seconds",
                   (uint64_t)(MAX(facts->read_at - facts->oldest_waiting_at, 0) / SECOND));
    else
        put(out, "oldest_waiting_seconds", "null");
    if (facts->is_inbox)
        put_number(out, "inbox_files", facts->inbox_files);
    else
        put(out, "inbox_files", "null");
    put_number(out, "accepted", facts->accepted);
    put_number(out, "rejected", facts->rejected);
    put_time(out, "last_success", facts->last_success_at);
    put_time(out, "next_retry", facts->next_retry_at);
    put_files(out, facts);
    if (facts->disk_bytes)
        put_number(out, "free_bytes", facts->free_bytes);
    else
        put(out, "free_bytes", "null");
    put_flag(out, "low_disk", facts->low_disk);
    put_text(out, "certificate_warning", facts->certificate_warning);
    put(out, "readings", "{");
    for (unsigned i = 0; facts->panels && i < facts->panels->len; i++)
        put_panel(out, &g_array_index(facts->panels, Panel, i));
    g_string_append_c(out, '}');
}

void facts_append_json(GString *out, const GPtrArray *all)
{
    g_string_append(out, "{\"connections\": [");
    for (unsigned i = 0; i < all->len; i++) {
        g_string_append(out, i > 0 ? ",\n  {" : "\n  {");
        put_facts(out, all->pdata[i]);
        g_string_append_c(out, '}');
    }
    g_string_append(out, "\n]}\n");
}
