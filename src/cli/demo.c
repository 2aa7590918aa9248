/* smm demo: the whole job on the sample files, against the practice registry. */
#include "cli/commands.h"
#include "cli/demo_folder.h"
#include "cli/demo_show.h"
#include "cli/demo_web.h"
#include "daemon/supervisor.h"
#include "util/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

/* The first file and one message of the second, so that the outage comes in mid-file. */
#define MESSAGES_BEFORE_OUTAGE 4

#define REJECTED_NAME "2-tuesday.rejected.hl7"

typedef struct {
    PracticeRegistry *registry;
    const char *folder;
    uint64_t accepted;
    uint64_t rejected;
} Demo;

/* What `smm run --once` does. */
static bool run_once(Demo *demo, Ending planned, const char *marker, GError **error)
{
    (void)fflush(stdout);
    Summary summary = supervisor_run((const char *[]){demo->folder, NULL}, SERVE_ONCE, NULL);
    if (summary.stuck) {
        log_to_stderr("the disk under %s does not answer", demo->folder);
        _exit(EXIT_FAILURE);
    }
    demo->accepted += summary.accepted;
    demo->rejected += summary.rejected;

    g_autofree char *path = g_build_filename(demo->folder, marker, NULL);
    if (summary.ending != planned || !g_file_test(path, G_FILE_TEST_EXISTS))
        return fail(error, "sending did not end in %s, as the demo expects", marker);
    return true;
}

static bool drop_files(Demo *demo, GError **error)
{
    PracticeAccess access = practice_registry_access(demo->registry);
    if (!demo_folder_fill(demo->folder, access, error))
        return false;
    printf("1. A practice registry is listening at %s.\n"
           "   A clinic drops files of made-up patients into %s:\n\n",
           access.url, demo->folder);
    return demo_show_requests(demo->folder, error);
}

static bool meet_outage(Demo *demo, GError **error)
{
    practice_registry_plan_outage(demo->registry, MESSAGES_BEFORE_OUTAGE);
    if (!run_once(demo, ENDING_TRY_LATER, "smm-has-problem", error))
        return false;
    if (demo->accepted != MESSAGES_BEFORE_OUTAGE)
        return fail(error, "sending stopped before the registry's planned outage");
    printf("\n2. smm sends %d messages. Then the registry has an outage (HTTP 503).\n"
           "   The status becomes smm-has-problem, and unfinished files stay put:\n\n",
           MESSAGES_BEFORE_OUTAGE);
    return demo_show_requests(demo->folder, error);
}

/* The replies, smm's own counts and request/ must all tell the same story. */
static bool confirm(const Demo *demo, const Tally *tally, GError **error)
{
    g_autoptr(GPtrArray) left = demo_folder_list(demo->folder, "request", error);
    g_autoptr(GPtrArray) set_aside =
        left ? demo_folder_read(demo->folder, "request", REJECTED_NAME, error) : NULL;
    if (!set_aside)
        return false;
    if (left->len != 1 || set_aside->len != tally->rejected)
        return fail(error, "request/ should hold the rejected message and nothing else");
    if (demo->accepted != tally->accepted || demo->rejected != tally->rejected)
        return fail(error, "smm's counts differ from the replies in response/");
    if (tally->doses_found == 0)
        return fail(error, "the query found no doses");
    return true;
}

static bool finish(Demo *demo, GError **error)
{
    practice_registry_end_outage(demo->registry);
    if (!run_once(demo, ENDING_LEFTOVERS, "smm-is-waiting", error))
        return false;
    puts("\n3. The registry is back, and smm carries on where it stopped:\n");
    Tally tally = {0};
    if (!demo_show_outcomes(demo->folder, &tally, error) || !confirm(demo, &tally, error))
        return false;

    puts("\n4. The folder now holds:\n");
    if (!demo_show_listing(demo->folder, error))
        return false;
    printf("\n%u accepted, %u rejected, none lost. To send a rejected message again, correct it\n"
           "in request/" REJECTED_NAME " and take \".rejected\" out of the name.\n",
           tally.accepted, tally.rejected);
    return true;
}

static bool perform(const char *folder, GError **error)
{
    g_autoptr(PracticeRegistry) registry = practice_registry_start(error);
    Demo demo = {.registry = registry, .folder = folder};
    return registry && drop_files(&demo, error) && meet_outage(&demo, error) &&
           finish(&demo, error);
}

int command_demo(int argc, char **argv)
{
    g_autofree char *keep = NULL;
    gboolean web = false;
    const GOptionEntry options[] = {
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &keep,
         "Work in DIR, which must be new or empty, and leave the files there", "DIR"},
        {"web", 0, 0, G_OPTION_ARG_NONE, &web, "Keep running, and show it all on the web page",
         NULL},
        {0},
    };
    if (!command_parse(&argc, &argv, options, NULL))
        return EX_USAGE;
    if (argc > 1)
        return command_misused("demo", "demo takes no operand; to name a folder, use --keep");

    g_autoptr(GError) error = NULL;
    g_autofree char *folder = demo_folder_make(keep, &error);
    if (!folder)
        return command_fail(EXIT_FAILURE, error);
    if (!(web ? demo_web_perform : perform)(folder, &error)) {
        command_fail(EXIT_FAILURE, error);
        log_to_stderr("the demo's files, with any smm.log.txt, are left in %s", folder);
        return EXIT_FAILURE;
    }
    if (keep)
        return EXIT_SUCCESS;
    if (!web)
        puts("To look through the files yourself, run: smm demo --keep DIR");
    return demo_folder_remove(folder, &error) ? EXIT_SUCCESS : command_fail(EXIT_FAILURE, error);
}
