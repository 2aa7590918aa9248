#include "report/metrics.h"

#include "util/clock.h"
#include "util/text.h"

#include <inttypes.h>

#define REPLY_TIMES "smm_reply_duration_seconds"

/* In whole numbers, since printf's decimal point depends on the locale. */
static void append_seconds(GString *out, int64_t time)
{
    g_string_append_printf(out, "%" PRId64, time / SECOND);
    if (time % SECOND == 0)
        return;
    g_string_append_printf(out, ".%06" PRId64, time % SECOND);
    while (out->str[out->len - 1] == '0')
        g_string_truncate(out, out->len - 1);
}

static void append_label(GString *out, const char *name, const char *text)
{
    g_autoptr(GString) value = g_string_new(NULL);
    text_append_printable(value, span_of(text));
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_append_printf(out, "%s=\"%s\"", name, value->str);
}

static char *labels_of(const Facts *facts)
{
    GString *labels = g_string_new(NULL);
    append_label(labels, "path", facts->path);
    append_label(labels, ",label", facts->label);
    return g_string_free(labels, false);
}

static void append_heading(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

typedef enum {
    HEALTH,
    SERVED,
    DAEMON_DIED,
    PAUSED,
    WAITING,
    WAITING_FILES,
    OLDEST_WAITING,
    ACCEPTED,
    REJECTED,
    REJECTED_FILES,
    HELD_FILES,
    LAST_SUCCESS,
    FREE_BYTES,
    DISK_BYTES,
    CERTIFICATE_WARNING,
    NUMBER_COUNT,
} Number;

static const struct {
    const char *name;
    const char *help;
} numbers[NUMBER_COUNT] = {
    [HEALTH] = {"smm_health", "0 well, 1 needs a look, 2 broken."},
    [SERVED] = {"smm_served", "1 if an smm is serving the folder."},
    [DAEMON_DIED] = {"smm_daemon_died", "1 if the folder's daemon ended without stopping."},
    [PAUSED] = {"smm_paused", "1 if someone has paused sending."},
    [WAITING] = {"smm_waiting_messages", "Messages that wait to be sent."},
    [WAITING_FILES] = {"smm_waiting_files", "Request files that wait to be sent."},
    [OLDEST_WAITING] = {"smm_oldest_waiting_seconds", "Age of the oldest waiting message, or 0."},
    [ACCEPTED] = {"smm_accepted_messages_total", "Messages ever accepted."},
    [REJECTED] = {"smm_rejected_messages_total", "Messages ever rejected."},
    [REJECTED_FILES] = {"smm_rejected_files", "Rejected files that wait for a person."},
    [HELD_FILES] = {"smm_held_files", "Request files that smm will not send as they are."},
    [LAST_SUCCESS] = {"smm_last_success_timestamp_seconds", "Time of the last acceptance, or 0."},
    [FREE_BYTES] = {"smm_disk_free_bytes", "Free space on the folder's disk."},
    [DISK_BYTES] = {"smm_disk_size_bytes", "Size of the folder's disk."},
    [CERTIFICATE_WARNING] = {"smm_certificate_warning",
                             "1 if a certificate of the folder is near its end, or not valid."},
};

typedef struct {
    char *labels;
    uint64_t values[NUMBER_COUNT];
} Row;

static Row row_of(const Facts *facts)
{
    int64_t age = facts->oldest_waiting_at ? facts->read_at - facts->oldest_waiting_at : 0;
    return (Row){
        labels_of(facts),
        {
            [HEALTH] = facts->health,
            [SERVED] = facts->served,
            [DAEMON_DIED] = facts->daemon_died,
            [PAUSED] = facts->paused,
            [WAITING] = facts->waiting,
            [WAITING_FILES] = facts->waiting_files,
            [OLDEST_WAITING] = (uint64_t)MAX(age / SECOND, 0),
            [ACCEPTED] = facts->accepted,
            [REJECTED] = facts->rejected,
            [REJECTED_FILES] = facts->rejected_files->len,
            [HELD_FILES] = facts->held->len,
            [LAST_SUCCESS] = (uint64_t)MAX(facts->last_success_at / SECOND, 0),
            [FREE_BYTES] = facts->free_bytes,
            [DISK_BYTES] = facts->disk_bytes,
            [CERTIFICATE_WARNING] = facts->certificate_warning != NULL,
        },
    };
}

static void append_reply_times(GString *out, const char *labels, const ReplyTimes *times)
{
    uint64_t count = 0;
    for (size_t i = 0; i < REPLY_TIME_BUCKETS; i++) {
        count += times->counts[i];
        g_string_append_printf(out, REPLY_TIMES "_bucket{%s,le=\"", labels);
        if (reply_time_bounds[i] == NEVER)
            g_string_append(out, "+Inf");
        else
            append_seconds(out, reply_time_bounds[i]);
        g_string_append_printf(out, "\"} %" PRIu64 "\n", count);
    }
    g_string_append_printf(out, REPLY_TIMES "_sum{%s} ", labels);
    append_seconds(out, MAX(times->sum, 0));
    g_string_append_printf(out, "\n" REPLY_TIMES "_count{%s} %" PRIu64 "\n", labels, count);
}

static void append_numbers(GString *out, Number number, const Row *rows, unsigned count)
{
    const char *name = numbers[number].name;
    append_heading(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge",
                   numbers[number].help);
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(out, "%s{%s} %" PRIu64 "\n", name, rows[i].labels,
                               rows[i].values[number]);
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strcmp(a, b);
}

/* A metric's lines must stand together, so they are gathered in `families`, by its name. */
static GString *begin_sample(GTree *families, const char *topic, PanelColumn column)
{
    static const char *const units[] = {
        [READING_COUNT] = "",
        [READING_TIME] = "_timestamp_seconds",
        [READING_DURATION] = "_seconds",
    };
    g_autofree char *name = g_strconcat("smm_", topic, "_", column.name, units[column.kind], NULL);
    GString *family = g_tree_lookup(families, name);
    if (!family) {
        family = g_string_new(NULL);
        g_autofree char *help =
            g_strdup_printf("The last reading of %s, by %s.", column.name, topic);
        append_heading(family, name, "gauge", g_strdelimit(help, "_", ' '));
        g_tree_insert(families, g_strdup(name), family);
    }
    g_string_append(family, name);
    return family;
}

static void gather_panel(GTree *families, const char *labels, const Panel *panel)
{
    for (unsigned i = 0; i < panel->rows->len; i++) {
        const PanelRow *row = &g_array_index(panel->rows, PanelRow, i);
        for (unsigned column = 0; column < panel->column_count; column++) {
            if (row->values[column] == PANEL_NO_VALUE)
                continue;
            GString *out = begin_sample(families, panel->topic, panel->columns[column]);
            g_string_append_printf(out, "{%s,", labels);
            append_label(out, panel->topic, row->subject);
            g_string_append(out, "} ");
            if (panel->columns[column].kind == READING_COUNT)
                g_string_append_printf(out, "%" PRId64, row->values[column]);
            else
                append_seconds(out, row->values[column]);
            g_string_append_c(out, '\n');
        }
    }
}

static void append_readings(GString *out, const Facts *const *all, const Row *rows, unsigned count)
{
    g_autoptr(GTree) families =
        g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)string_free);
    for (unsigned i = 0; i < count; i++)
        for (unsigned j = 0; all[i]->panels && j < all[i]->panels->len; j++)
            gather_panel(families, rows[i].labels, &g_array_index(all[i]->panels, Panel, j));
    for (GTreeNode *node = g_tree_node_first(families); node; node = g_tree_node_next(node))
        string_append_span(out, span_of_string(g_tree_node_value(node)));
}

void metrics_append(GString *out, const GPtrArray *facts)
{
    const Facts *const *all = (const Facts *const *)facts->pdata;
    unsigned count = facts->len;
    g_autofree Row *rows = g_new(Row, count);
    for (unsigned i = 0; i < count; i++)
        rows[i] = row_of(all[i]);

    append_heading(out, "smm_connections", "gauge", "Connections under the roots.");
    g_string_append_printf(out, "smm_connections %u\n", count);
    append_heading(out, "smm_status", "gauge", "1 for the status that the connection is in.");
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(out, "smm_status{%s,status=\"%s\"} 1\n", rows[i].labels,
                               all[i]->status_name);
    for (Number number = 0; number < NUMBER_COUNT; number++)
        append_numbers(out, number, rows, count);
    append_readings(out, all, rows, count);
    append_heading(out, REPLY_TIMES, "histogram", "How long exchanges took, since smm started.");
    for (unsigned i = 0; i < count; i++) {
        append_reply_times(out, rows[i].labels, &all[i]->reply_times);
        g_free(rows[i].labels);
    }
}

void metrics_append_web(GString *out, bool certificate_warning)
{
    append_heading(out, "smm_web_certificate_warning", "gauge",
                   "1 if the web page's certificate is near its end, or not valid.");
    g_string_append_printf(out, "smm_web_certificate_warning %d\n", certificate_warning);
}
