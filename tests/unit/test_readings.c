/* Readings, from where they are set to what the operator sees. */
#include "unit.h"

#include "queue/herald.h"
#include "report/metrics.h"
#include "spool/readings_file.h"
#include "util/clock.h"

#define ODD "a\"b\\\t<i>\n\xFF"
#define SOME_TIME (INT64_C(1800000000) * SECOND)

static Folder folder;
static Herald herald;
static Log *lines;
static News news;
static Settings *settings;
static unsigned wakes;

static void wake(G_GNUC_UNUSED void *data)
{
    wakes++;
}

static void start(const char *config)
{
    unit_write(SETTINGS_NAME, config, -1);
    if (settings) {
        settings_free(settings);
        readings_free(news.readings);
    } else {
        lines = log_new();
        ck_assert(folder_open(&folder, unit_folder(), NULL));
        ck_assert(folder_open_all_places(&folder, NULL));
    }
    settings = settings_load(unit_folder());
    news = (News){.status = STATUS_WAITING, .settings = settings, .readings = readings_new()};
    readings_set_waker(news.readings, (Waker){wake, NULL});
    herald_begin(&herald, &folder, lines);
}

static void start_usual(void)
{
    start("Label: A\nType: MLLP\nURL: mllp://127.0.0.1:2575\n");
    ck_assert_uint_eq(settings->faults->len, 0);
}

static void publish(void)
{
    herald_publish(&herald, &folder, lines, &news);
}

static void set_rows(const char *subject, int64_t rows)
{
    readings_set(news.readings, (Reading){"table", subject, "rows", READING_COUNT, rows});
}

static void expect(void (*view)(GString *, const GPtrArray *), const char *part)
{
    g_autoptr(Facts) facts = facts_read(unit_folder(), NULL);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_add(all, facts);
    g_autoptr(GString) out = g_string_new(NULL);
    view(out, all);
    ck_assert_msg(strstr(out->str, part), "no %s in %.1500s", part, out->str);
}

static void expect_rows(const char *rows)
{
    g_autofree char *part =
        rows ? g_strdup_printf("{\"table\": {\"t\": {\"rows\": %s}}}", rows) : NULL;
    expect(facts_append_json, part ? part : "\"readings\": {}");
}

TEST(json_and_metrics_show_each_topic_and_names_stay_text)
{
    start_usual();
    set_rows("orders", 1200);
    readings_set(news.readings, (Reading){"queue", "q", "last_seen", READING_TIME, SOME_TIME});
    readings_set(news.readings, (Reading){"table", ODD, "last_run", READING_TIME, 0});
    readings_set(news.readings, (Reading){"table", ODD, "lag", READING_DURATION, 90500000});
    publish();

    expect(facts_append_json, "\"a\\\"b\\\\\\\\x09<i>\\\\x0A\\\\xFF\": "
                              "{\"rows\": null, \"last_run\": null, \"lag_seconds\": 90}}");
    expect(metrics_append, "# TYPE smm_table_rows gauge\nsmm_table_rows{path=");
    expect(metrics_append, ",table=\"orders\"} 1200\n");
    expect(metrics_append, ",table=\"a\\\"b\\\\\\\\x09<i>\\\\x0A\\\\xFF\"} 90.5\n");
    expect(metrics_append, ",queue=\"q\"} 1800000000\n");
}

TEST(a_daemon_is_woken_once_and_writes_when_that_is_due)
{
    start_usual();
    news.daemon = true;
    set_rows("t", 1);
    publish();
    set_rows("t", 1);
    ck_assert_int_eq(herald_due_at(&herald, news.readings), 0);

    herald.readings_due_at = NEVER;
    set_rows("t", 2);
    set_rows("t", 3);
    ck_assert_uint_eq(wakes, 2);
    publish();
    expect_rows("1");
    ck_assert_int_eq(herald_due_at(&herald, news.readings), NEVER);

    herald.readings_due_at = 1;
    publish();
    expect_rows("3");
    set_rows("t", 4);
    news.daemon = false;
    publish();
    expect_rows("4");
}

TEST(readings_outlast_a_run_and_a_faulty_config_but_not_their_ends)
{
    start_usual();
    set_rows("t", 7);
    publish();
    start("Type: nonsense\n");
    publish();
    start_usual();
    publish();
    expect_rows("7");

    start("Label: A\nType: MLLP\nURL: mllp://127.0.0.1:2576\n");
    publish();
    expect_rows(NULL);
}

TEST(only_a_change_is_written_and_damage_shows_nothing)
{
    start_usual();
    set_rows("t", 7);
    publish();
    unit_write(".smm/readings", "00000001\ntable\tt\trows\t0\t8\n\n", -1);
    publish();
    expect_rows(NULL);
    set_rows("t", 9);
    publish();
    expect_rows("9");
}

TEST(a_full_file_leaves_out_the_last_and_a_shorter_one_replaces_it)
{
    start_usual();
    for (int i = 0; i < 2000; i++) {
        /* Few names, as GLib leaks its table of them when that grows. */
        g_autofree char *subject = g_strdup_printf("%0100d", i / 10);
        g_autofree char *name = g_strdup_printf("n%d", i % 10);
        readings_set(news.readings, (Reading){"table", subject, name, READING_COUNT, i});
    }
    g_autoptr(GArray) list = readings_list(news.readings);
    unsigned left_out = readings_file_write(&folder, list, &(unsigned){0});
    g_autoptr(GArray) stored = readings_file_read(&folder);
    ck_assert_uint_gt(stored->len, 1000);
    ck_assert_uint_gt(left_out, 0);
    ck_assert_uint_eq(stored->len + left_out, list->len);

    readings_forget_all(news.readings);
    set_rows("t", 1);
    publish();
    expect_rows("1");
}
