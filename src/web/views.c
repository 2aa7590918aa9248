/* What the page and monitors look at. Nothing here writes. */
#include "report/causes.h"
#include "report/journey.h"
#include "report/json.h"
#include "report/log_tail.h"
#include "report/metrics.h"
#include "report/throughput.h"
#include "transport/blame.h"
#include "web/api.h"

#define FRESHNESS (2 * SECOND)

/* Anyone may ask for /healthz, so it must be cheap however often they do. */
#define HEALTH_FRESHNESS (5 * SECOND)

enum {
    MOST_LISTED = 200,
    LOG_TAIL_SIZE = 16 * 1024,
};

static const char *const health_names[] = {
    [HEALTH_WELL] = "well",
    [HEALTH_NEEDS_A_LOOK] = "look",
    [HEALTH_BROKEN] = "broken",
};

static void put_summary(GString *out, const char *key, const Facts *facts)
{
    json_put_open(out, key, '{');
    json_put_text(out, "path", facts->path);
    json_put_text(out, "label", facts->label);
    json_put_text(out, "source", facts->source);
    json_put_flag(out, "isInbox", facts->is_inbox);
    json_put_count(out, "inboxFiles", facts->inbox_files);
    json_put_text(out, "health", health_names[facts->health]);
    json_put_text(out, "status", facts->status_name);
    json_put_text(out, "problem", facts->problem ? facts->problem : facts->certificate_warning);
    json_put_flag(out, "paused", facts->paused);
    json_put_flag(out, "lowDisk", facts->low_disk);
    json_put_count(out, "waiting", facts->waiting);
    json_put_count(out, "accepted", facts->accepted);
    json_put_count(out, "rejected", facts->rejected);
    json_put_count(out, "heldFiles", facts->held->len);
    json_put_count(out, "rejectedFiles", facts->rejected_files->len);
    json_put_time(out, "oldest", facts->oldest_waiting_at);
    json_put_time(out, "lastSuccess", facts->last_success_at);
    json_put_time(out, "nextRetry", facts->next_retry_at);
    json_put_close(out, '}');
}

static void show_overview(Call *call)
{
    g_autoptr(GPtrArray) all = board_read(call->desk->board, FRESHNESS);
    g_autofree char *warning = desk_warning(call->desk);
    json_put_text(call->out, "warning", warning);
    json_put_open(call->out, "connections", '[');
    for (unsigned i = 0; i < all->len; i++)
        put_summary(call->out, NULL, all->pdata[i]);
    json_put_close(call->out, ']');
}

static void put_files(GString *out, const Facts *facts)
{
    json_put_open(out, "held", '[');
    for (unsigned i = 0; i < MIN(facts->held->len, MOST_LISTED); i++) {
        const HeldFact *held = &g_array_index(facts->held, HeldFact, i);
        json_put_open(out, NULL, '{');
        json_put_text(out, "name", held->name);
        json_put_text(out, "reason", held->reason);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_open(out, "rejected", '[');
    for (unsigned i = 0; i < MIN(facts->rejected_files->len, MOST_LISTED); i++)
        json_put_text(out, NULL, facts->rejected_files->pdata[i]);
    json_put_close(out, ']');
}

static void put_panel_row(GString *out, const Panel *panel, const PanelRow *row)
{
    json_put_open(out, NULL, '{');
    json_put_text(out, "subject", row->subject);
    json_put_open(out, "values", '{');
    for (unsigned i = 0; i < panel->column_count; i++) {
        if (row->values[i] == PANEL_NO_VALUE)
            continue;
        if (panel->columns[i].kind == READING_COUNT)
            json_put_count(out, panel->columns[i].name, (uint64_t)row->values[i]);
        else
            json_put_time(out, panel->columns[i].name, row->values[i]);
    }
    json_put_close(out, '}');
    json_put_close(out, '}');
}

static void put_panel(GString *out, const Panel *panel)
{
    static const char *const kind_names[] = {
        [READING_COUNT] = "count",
        [READING_TIME] = "time",
        [READING_DURATION] = "duration",
    };
    json_put_open(out, NULL, '{');
    json_put_text(out, "topic", panel->topic);
    json_put_open(out, "columns", '[');
    for (unsigned i = 0; i < panel->column_count; i++) {
        json_put_open(out, NULL, '{');
        json_put_text(out, "name", panel->columns[i].name);
        json_put_text(out, "kind", kind_names[panel->columns[i].kind]);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_open(out, "rows", '[');
    for (unsigned i = 0; i < panel->rows->len; i++)
        put_panel_row(out, panel, &g_array_index(panel->rows, PanelRow, i));
    json_put_close(out, ']');
    json_put_close(out, '}');
}

static void show_connection(Call *call)
{
    const char *given = call_parameter(call, "minutes");
    gint64 minutes = 1;
    if (*given && !g_ascii_string_to_signed(given, 10, 1, THROUGHPUT_REACH / MINUTE / CHART_BARS,
                                            &minutes, NULL)) {
        call_say(call, HTTP_BADREQUEST, "A chart's bars cannot be that many minutes wide.");
        return;
    }
    const Facts *facts = call->facts;
    put_summary(call->out, "connection", facts);
    json_put_text(call->out, "url", facts->url);
    json_put_count(call->out, "freeBytes", facts->free_bytes);
    put_files(call->out, facts);
    json_put_open(call->out, "panels", '[');
    for (unsigned i = 0; facts->panels && i < facts->panels->len; i++)
        put_panel(call->out, &g_array_index(facts->panels, Panel, i));
    json_put_close(call->out, ']');
    g_autofree char *log = log_tail(facts->path, LOG_TAIL_SIZE);
    json_put_text(call->out, "log", log);
    charts_put_backlog(call->desk->charts, facts, call->out);
    charts_put_throughput(call->desk->charts, facts->path, minutes * MINUTE, call->out);
}

static void put_hit(GString *out, const char *key, const Hit *hit, unsigned depth)
{
    json_put_open(out, key, '{');
    json_put_text(out, "path", hit->connection);
    json_put_text(out, "bookmark", hit->bookmark);
    json_put_time(out, "time", hit->time);
    json_put_text(out, "file", hit->file);
    json_put_text(out, "controlId", hit->control_id);
    json_put_text(out, "patient", hit->patient);
    json_put_text(out, "destination", hit->destination);
    json_put_text(out, "fate", fate_name(hit->fate));
    json_put_flag(out, "isHandedOver", hit->is_handed_over);
    json_put_text(out, "reason", hit->reason);
    json_put_flag(out, "keptBack", hit_is_kept_back(hit));
    json_put_count(out, "tries", hit->tries);
    json_put_count(out, "copies", hit->onward_count);
    json_put_count(out, "depth", depth);
    json_put_close(out, '}');
}

/* Returns the first trouble, or NULL. */
static char *put_journeys(Call *call, const char *key, const GPtrArray *hits)
{
    g_autoptr(GPtrArray) all = board_read(call->desk->board, FRESHNESS);
    g_autofree const char **paths = g_new0(const char *, all->len + 1);
    for (unsigned i = 0, count = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        if (!facts->hangs)
            paths[count++] = facts->path;
    }
    g_autoptr(Journeys) journeys = journeys_follow(hits, paths, REACH_THESE_FOLDERS);
    json_put_open(call->out, key, '[');
    for (unsigned i = 0; i < journeys->legs->len; i++) {
        const Leg *leg = &g_array_index(journeys->legs, Leg, i);
        put_hit(call->out, NULL, leg->hit, leg->depth);
    }
    json_put_close(call->out, ']');
    return g_steal_pointer(&journeys->trouble);
}

static bool read_period(Call *call, Period *period)
{
    g_autoptr(GError) error = NULL;
    if (!period_parse(period, call_parameter(call, "since"), call_parameter(call, "until"), &error))
        call_say(call, HTTP_BADREQUEST, error->message);
    return !error;
}

static void show_causes(Call *call)
{
    Period period;
    if (!read_period(call, &period))
        return;
    g_autoptr(Causes) causes = causes_count((const char *[]){call->facts->path, NULL}, period);
    json_put_text(call->out, "trouble", causes->trouble);
    json_put_open(call->out, "causes", '[');
    for (unsigned i = 0; i < MIN(causes->causes->len, MOST_LISTED); i++) {
        const Cause *cause = causes->causes->pdata[i];
        json_put_open(call->out, NULL, '{');
        json_put_text(call->out, "words", cause->words);
        json_put_count(call->out, "messages", cause->messages);
        put_hit(call->out, "example", cause->example, 0);
        json_put_close(call->out, '}');
    }
    json_put_close(call->out, ']');
}

/* In the connection named by "path", or else in all. */
static void show_search(Call *call)
{
    g_autofree char *text = span_dup(span_trim(span_of(call_parameter(call, "text"))));
    Query query = {.text = text, .limit = MOST_LISTED};
    if (!read_period(call, &query.period))
        return;
    g_autoptr(GPtrArray) all = board_read(call->desk->board, FRESHNESS);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autofree char *left_out = NULL;
    for (unsigned i = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        if (*call_parameter(call, "path") && !call_names(call, "path", facts->path))
            continue;
        if (!facts->hangs)
            g_ptr_array_add(paths, facts->path);
        else if (!left_out)
            left_out = g_strdup_printf("%s: %s", facts->path, facts->problem);
    }
    g_ptr_array_add(paths, NULL);

    g_autoptr(Trail) trail = trace_search((const char *const *)paths->pdata, &query);
    g_autofree char *on_the_way = put_journeys(call, "hits", trail->hits);
    const char *trouble = trail->trouble ? trail->trouble : on_the_way;
    json_put_text(call->out, "trouble", left_out ? left_out : trouble);
    json_put_flag(call->out, "more", trail->has_more);
}

static void put_blames(GString *out, const char *reply)
{
    g_autoptr(GArray) blames = blame_find(span_of(reply));
    json_put_open(out, "blames", '[');
    for (unsigned i = 0; i < blames->len; i++) {
        const Blame *blame = &g_array_index(blames, Blame, i);
        json_put_open(out, NULL, '{');
        json_put_text(out, "segment", blame->segment);
        json_put_count(out, "occurrence", blame->occurrence);
        json_put_count(out, "field", blame->field);
        json_put_flag(out, "isError", blame->is_error);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

static void show_message(Call *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Hit) hit = trace_reopen(call->facts->path, call_parameter(call, "bookmark"), &error);
    if (!hit) {
        call_say(call, HTTP_NOTFOUND, error->message);
        return;
    }
    g_autoptr(Transcript) transcript = trace_read(hit);
    put_hit(call->out, "hit", hit, 0);
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, hit);
    g_autofree char *trouble = put_journeys(call, "trail", alone);
    json_put_text(call->out, "trouble", trouble);
    json_put_text(call->out, "label", call->facts->label);
    json_put_text(call->out, "message", transcript->message);
    json_put_flag(call->out, "isOriginal", transcript->is_original);
    json_put_text(call->out, "noMessage", transcript->no_message);
    json_put_text(call->out, "reply", transcript->reply);
    json_put_text(call->out, "noReply", transcript->no_reply);
    put_blames(call->out, transcript->reply);
}

static void show_metrics(Call *call)
{
    g_autoptr(GPtrArray) all = board_read(call->desk->board, FRESHNESS);
    call->content_type = METRICS_CONTENT_TYPE;
    g_autofree char *warning = desk_warning(call->desk);
    metrics_append(g_string_truncate(call->out, 0), all);
    metrics_append_web(call->out, warning != NULL);
}

static void show_health(Call *call)
{
    g_autoptr(GPtrArray) all = board_read(call->desk->board, HEALTH_FRESHNESS);
    const Facts *worst = all->len > 0 ? all->pdata[0] : NULL;
    if (worst && worst->health == HEALTH_BROKEN)
        call_say(call, HTTP_SERVUNAVAIL, "not ok");
    else
        call_say(call, HTTP_OK, "ok");
}

const Route view_routes[] = {
    {"/api/overview", 0, show_overview},
    {"/api/connection", ROUTE_CONNECTION, show_connection},
    {"/api/causes", ROUTE_CONNECTION, show_causes},
    {"/api/message", ROUTE_CONNECTION, show_message},
    {"/api/search", ROUTE_POST, show_search},
    {"/metrics", 0, show_metrics},
    {"/healthz", ROUTE_OPEN, show_health},
    {0},
};
