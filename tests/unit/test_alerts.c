#include "alert/channel.h"

#include "transport/mail_line.h"
#include "unit.h"
#include "util/clock.h"

enum {
    FIRST = 1,
    OTHER = 2,
    BOTH = FIRST | OTHER,
};

static char *no_folders[] = {NULL};
static const AlertSettings settings = {
    .outage_after = 15 * MINUTE,
    .rejections = 2,
    .rejections_end_after = HOUR,
    .backlog_age = DAY,
    .backlog_size = 100,
    .silence_folders = no_folders,
    .low_disk = 1000,
};

/* Of a folder with no .smm/, so that all must be done from memory. */
static Facts idle(void)
{
    static GArray no_held_files;
    static GPtrArray one_rejected_file = {.len = 1};
    return (Facts){.path = (char *)unit_folder(),
                   .label = (char *)"Clinic",
                   .read_at = 1000 * DAY,
                   .status = STATUS_WAITING,
                   .held = &no_held_files,
                   .rejected_files = &one_rejected_file,
                   .free_bytes = 5000,
                   .disk_bytes = 9000};
}

/* Looks ten minutes on, and tells the channel. */
static void expect(Dossier *dossier, Facts *facts, unsigned channel, const char *words)
{
    facts->read_at += 10 * MINUTE;
    dossier_update(dossier, facts, &settings, BOTH);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_add(all, dossier);
    g_autoptr(Letter) letter = letter_new(all, channel);
    const char *text = letter ? letter->text->str : "nothing";
    ck_assert_msg(strstr(text, words), "%s, not %s", text, words);
    dossier_post(dossier, channel);
    dossier_settle(dossier, channel, true);
    dossier_save(dossier);
}

TEST(an_outage_has_a_grace_and_outlasts_retries_and_restarts)
{
    Facts facts = idle();
    g_autoptr(Dossier) dossier = dossier_new(facts.path);
    facts.waiting = 1;
    facts.status = STATUS_PROBLEM;
    expect(dossier, &facts, FIRST, "nothing");
    expect(dossier, &facts, FIRST, "nothing");
    expect(dossier, &facts, FIRST, "Outage:");
    for (facts.status = 0; facts.status < STATUS_SETUP_PROBLEM; facts.status++)
        expect(dossier, &facts, FIRST, "nothing");
    facts.status = STATUS_SENDING;
    facts.accepted++;
    expect(dossier, &facts, FIRST, "Outage is over:");
    expect(dossier, &facts, OTHER, "see smm.log.txt\n\nOutage is over:");
    expect(dossier, &facts, BOTH, "nothing");
}

TEST(a_figure_that_hovers_at_its_threshold_gives_one_alert)
{
    Facts facts = idle();
    g_autoptr(Dossier) dossier = dossier_new(facts.path);
    for (unsigned i = 0; i < 6; i++) {
        facts.free_bytes = 999 + 2 * (i % 2);
        facts.waiting = 101 - 2 * (i % 2);
        expect(dossier, &facts, FIRST, i == 0 ? "Backlog:" : "nothing");
    }
    facts.free_bytes = 2000;
    expect(dossier, &facts, FIRST, "Disk has room again");
}

TEST(rejections_add_up_and_end_after_a_quiet_time)
{
    Facts facts = idle();
    g_autoptr(Dossier) dossier = dossier_new(facts.path);
    for (facts.rejected = 1; facts.rejected < 5; facts.rejected++)
        expect(dossier, &facts, FIRST, facts.rejected == 2 ? "rejected: 2;" : "nothing");
    facts.read_at += DAY;
    facts.rejected = 7;
    expect(dossier, &facts, FIRST, "rejected: 3;");
    facts.read_at += HOUR;
    expect(dossier, &facts, FIRST, "Rejections have stopped");
}

TEST(trouble_that_returns_while_its_recovery_is_on_its_way_is_told_again)
{
    Facts facts = idle();
    g_autoptr(Dossier) dossier = dossier_new(facts.path);
    facts.free_bytes = 1;
    expect(dossier, &facts, FIRST, "Low disk:");
    facts.free_bytes = 5000;
    dossier_update(dossier, &facts, &settings, BOTH);
    dossier_post(dossier, FIRST);
    facts.free_bytes = 1;
    dossier_update(dossier, &facts, &settings, BOTH);
    dossier_settle(dossier, FIRST, true);
    expect(dossier, &facts, FIRST, "Low disk:");
    expect(dossier, &facts, FIRST, "nothing");
}

TEST(a_root_that_can_be_searched_again_has_recovered)
{
    Facts facts = idle();
    g_autoptr(Dossier) dossier = dossier_new(facts.path);
    facts.status = STATUS_SETUP_PROBLEM;
    facts.free_bytes = facts.disk_bytes = 0;
    expect(dossier, &facts, BOTH, "Set-up problem:");
    ck_assert(!dossier->episodes[CONDITION_LOW_DISK].raised);
    dossier_miss(dossier, BOTH);
    ck_assert_uint_eq(dossier->episodes[CONDITION_SETUP_PROBLEM].recovery_owed, BOTH);
}

TEST(only_loopback_may_do_without_tls)
{
    ck_assert(line_stays_on_this_machine("smtp://LocalHost"));
    ck_assert(line_stays_on_this_machine("smtp://127.0.0.2:25"));
    ck_assert(line_stays_on_this_machine("smtp://[::1]:25"));
    ck_assert(!line_stays_on_this_machine("smtp://127.0.0.1.example.org"));
    ck_assert(!line_stays_on_this_machine("smtp://localhost.example.org"));
    ck_assert(!line_stays_on_this_machine("smtp://192.0.2.1"));
}
