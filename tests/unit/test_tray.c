#include "unit.h"

#include "tray/tray.h"
#include "util/clock.h"

#include <glib/gstdio.h>

#define MESSAGE(id) "MSH|^~\\&|||||||VXU|" id "\rPID|1||P1\r"

static const ReadOptions reading = {.charset = "UTF-8", .max_message_size = 1000};

static Offer store(Tray *tray, const char *content, const char *id, int64_t keep_for)
{
    Offer offer = {
        .bundle = bundle_of_bytes(formats[0], g_string_new(content), NULL, reading, NULL),
        .sender = "north",
        .id = span_of(id),
        .keep_for = keep_for,
    };
    ck_assert(tray_store(tray, (Deposit){.offers = &offer, .count = 1}, NULL));
    offer_clear(&offer);
    return offer;
}

/* Each batch, and a slash after it. */
static void expect_taken(Tray *tray, uint64_t *taken, const char *expected)
{
    g_autoptr(GArray) batches = g_array_new(false, false, sizeof(Batch));
    bool left_some;
    ck_assert(tray_take(tray, taken, batches, &left_some, NULL));
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < batches->len; i++) {
        Bundle *bundle = &g_array_index(batches, Batch, i).bundle;
        g_string_append_printf(text, "%s/", bundle->content->str);
        bundle_clear(bundle);
    }
    ck_assert_str_eq(text->str, expected);
}

TEST(single_messages_share_a_request_and_anything_else_gets_its_own)
{
    g_autoptr(Tray) tray = tray_hold(unit_folder());
    store(tray, "A title\r\n" MESSAGE("1"), NULL, 0);
    store(tray, MESSAGE("2"), NULL, 0);
    Offer pair = store(tray, MESSAGE("3") MESSAGE("4"), NULL, 0);
    ck_assert_uint_eq(store(tray, MESSAGE("5"), NULL, 0).number, pair.number + 2);
    uint64_t taken = 0;
    expect_taken(tray, &taken,
                 MESSAGE("1") MESSAGE("2") "/" MESSAGE("3") MESSAGE("4") "/" MESSAGE("5") "/");
    expect_taken(tray, &taken, "");
}

TEST(numbers_and_receipts_outlast_what_was_taken)
{
    Tray *tray = tray_hold(unit_folder());
    uint64_t first = store(tray, MESSAGE("1"), "one", NEVER).number;
    ck_assert(tray_discard(tray, first, NULL));
    tray_release(tray);

    g_autoptr(Tray) again = tray_hold(unit_folder());
    Offer repeat = store(again, MESSAGE("1"), "one", NEVER);
    ck_assert(repeat.is_repeat);
    ck_assert_uint_eq(repeat.number, first);
    ck_assert_uint_eq(store(again, MESSAGE("2"), "two", NEVER).number, first + 1);
    expect_taken(again, &first, MESSAGE("2") "/");
}

TEST(a_receipt_that_has_expired_knows_no_repeat)
{
    g_autoptr(Tray) tray = tray_hold(unit_folder());
    store(tray, MESSAGE("1"), "one", -SECOND);
    ck_assert(!store(tray, MESSAGE("1"), "one", HOUR).is_repeat);
    ck_assert(store(tray, MESSAGE("1"), "one", HOUR).is_repeat);
}

TEST(a_tray_that_replaces_a_lost_one_is_taken_from_whatever_the_clock_said)
{
    g_autoptr(Tray) tray = tray_hold(unit_folder());
    uint64_t taken = store(tray, MESSAGE("1"), NULL, 0).number + DAY;
    g_autofree char *state = g_build_filename(unit_folder(), ".smm", NULL);
    g_autofree char *away = g_build_filename(unit_folder(), "away", NULL);
    ck_assert_int_eq(g_rename(state, away), 0);
    store(tray, MESSAGE("2"), NULL, 0);
    expect_taken(tray, &taken, MESSAGE("2") "/");
}

TEST(no_name_that_a_sender_gives_keeps_a_file_from_being_sent)
{
    static const char *const names[][2] = {
        {"../../etc/passwd", "-passwd"},
        {"a.rejected.pdf", "-a_rejected.pdf"},
        {"report.tmp", "-report_tmp"},
        {"a.reason", "-a_reason"},
        {"000000000007-scan.pdf", "-scan.pdf"},
        {"Ren\xC3\xA9 \n.txt", "-Ren\xC3\xA9__.txt"},
        {NULL, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_auto(Bundle) bundle = bundle_of_bytes(format_named(span_of("FILE")), g_string_new("x"),
                                                names[i][0], reading, NULL);
        ck_assert_str_eq(bundle.name, names[i][1]);
    }
}
