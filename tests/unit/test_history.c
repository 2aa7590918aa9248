/* The queries of the history that only the web page makes. */
#include "unit.h"

#include "report/throughput.h"
#include "report/trace.h"
#include "transport/blame.h"

#include <stdio.h>

static void add_line(GString *lines, int64_t time, const char *control_id, const char *verdict)
{
    g_string_append_printf(lines, "{\"time\":\"%s\",\"control_id\":\"%s\",\"verdict\":\"%s\"}\n",
                           clock_text(time).text, control_id, verdict);
}

/* In place, as smm does. */
static void write_today(int64_t now, const char *lines, size_t length)
{
    g_autofree char *folder = g_build_filename(unit_folder(), "history", NULL);
    g_autofree char *path = g_strdup_printf("%s/%.10s.jsonl", folder, clock_text(now).text);
    ck_assert_int_eq(g_mkdir_with_parents(folder, 0700), 0);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(lines, 1, length, file), length);
    ck_assert_int_eq(fclose(file), 0);
}

static void expect_in_last_hour(Throughput *throughput, uint64_t accepted, uint64_t rejected)
{
    Bucket buckets[12];
    throughput_read(throughput, 5 * MINUTE, buckets, G_N_ELEMENTS(buckets));
    Bucket sum = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(buckets); i++) {
        ck_assert_int_eq(buckets[i].start, buckets[0].start + (int64_t)i * 5 * MINUTE);
        sum.accepted += buckets[i].accepted;
        sum.rejected += buckets[i].rejected;
    }
    ck_assert_uint_eq(sum.accepted, accepted);
    ck_assert_uint_eq(sum.rejected, rejected);
}

TEST(throughput_counts_each_line_once_as_the_file_grows_and_is_cut_back)
{
    g_autoptr(Throughput) throughput = throughput_new(unit_folder());
    expect_in_last_hour(throughput, 0, 0);

    int64_t now = g_get_real_time();
    g_autoptr(GString) lines = g_string_new(NULL);
    add_line(lines, now - 2 * HOUR, "OLD", "accepted");
    add_line(lines, now - 20 * MINUTE, "BAD", "rejected");
    size_t checkpoint = lines->len;
    for (int i = 0; i < 5000; i++)
        add_line(lines, now, "GOOD", "accepted");

    write_today(now, lines->str, lines->len - 1);
    expect_in_last_hour(throughput, 4999, 1);
    write_today(now, lines->str, lines->len);
    expect_in_last_hour(throughput, 5000, 1);
    expect_in_last_hour(throughput, 5000, 1);
    write_today(now, lines->str, checkpoint);
    expect_in_last_hour(throughput, 0, 1);
}

TEST(a_bookmark_leads_back_to_its_line_and_nowhere_else)
{
    int64_t now = g_get_real_time();
    g_autoptr(GString) lines = g_string_new(NULL);
    add_line(lines, now, "M1", "accepted");
    add_line(lines, now, "M2", "rejected");
    write_today(now, lines->str, lines->len);

    g_autoptr(Trail) trail =
        trace_search((const char *[]){unit_folder(), NULL}, &(Query){.text = "", .limit = 1});
    ck_assert(trail->has_more && trail->hits->len == 1);
    const Hit *found = trail->hits->pdata[0];
    g_autoptr(Hit) again = trace_reopen(unit_folder(), found->bookmark, NULL);
    ck_assert_str_eq(again->control_id, "M2");

    g_autofree char *inside = g_strdup_printf("%.10s.1", found->bookmark);
    g_autofree char *beyond = g_strdup_printf("%.10s.99999999999", found->bookmark);
    const char *const wrong[] = {"", "2027", "../../../a.0", "1999-01-01.0", inside, beyond};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        ck_assert_ptr_null(trace_reopen(unit_folder(), wrong[i], NULL));
}

TEST(blame_names_the_fields_of_new_and_old_errors)
{
    g_autoptr(GArray) blames = blame_find(span_of("MSH|^~\\&|\rMSA|AE|1\r"
                                                  "ERR||RXA^2^5^1^1~PID|103|E\r"
                                                  "ERR||NK1^^3|0|W\r"
                                                  "ERR|||207|E\r"
                                                  "ERR||<b>^1^1|207|E\r"
                                                  "ERR|PID^1^7^101\r"));
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < blames->len; i++) {
        const Blame *blame = &g_array_index(blames, Blame, i);
        g_string_append_printf(text, "%s#%u-%u%s", blame->segment, blame->occurrence, blame->field,
                               blame->is_error ? "! " : " ");
    }
    ck_assert_str_eq(text->str, "RXA#2-5! PID#1-0! NK1#1-3 PID#1-7! ");
}
