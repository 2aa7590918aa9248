/* smm retry, pause, resume, skip and resend. */
#include "queue/control.h"
#include "cli/commands.h"
#include "config/settings.h"
#include "daemon/process.h"
#include "queue/control_user.h"
#include "spool/lock.h"
#include "util/fs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#define EXIT_STATUSES                                                                              \
    "Exit status:\n"                                                                               \
    "   0  done\n"                                                                                 \
    "   1  not done; the reason is printed\n"                                                      \
    "  64  a mistake in the command line\n"

static const GOptionEntry no_options[] = {{0}};

typedef struct {
    const char *operand;
    char *folder; /* a real path */
    char *by;
    GError *error;
} Errand;

static void errand_clear(Errand *errand)
{
    free(errand->folder);
    g_free(errand->by);
    g_clear_error(&errand->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Errand, errand_clear)

static char *signature(const char *command)
{
    return g_strdup_printf("smm %s (user %s)", command, g_get_user_name());
}

static bool parse(Errand *errand, int argc, char **argv, const GOptionEntry *options,
                  const char *details)
{
    if (!command_parse(&argc, &argv, options, details))
        return false;
    if (argc != 2 || !*argv[1]) {
        command_misused(argv[0], "name one %s",
                        g_str_equal(argv[0], "resend") ? "rejected file" : "connection folder");
        return false;
    }
    errand->operand = argv[1];
    errand->by = signature(argv[0]);
    return true;
}

static bool enter(Errand *errand, const char *folder)
{
    errand->folder = realpath(folder, NULL);
    return errand->folder ? control_user_assume(errand->folder, &errand->error)
                          : fail_errno(&errand->error, "cannot open the folder");
}

/* Takes the sentence, which is NULL after a failure. */
static int conclude(const Errand *errand, char *sentence)
{
    if (!sentence) {
        log_to_stderr("%s: %s", errand->operand, errand->error->message);
        return EXIT_FAILURE;
    }
    puts(sentence);
    g_free(sentence);
    return EXIT_SUCCESS;
}

typedef char *Control(const char *folder, const char *by, GError **error);

static char *carry_out(Errand *errand, Control *control)
{
    return enter(errand, errand->operand) ? control(errand->folder, errand->by, &errand->error)
                                          : NULL;
}

int command_pause(int argc, char **argv)
{
    g_auto(Errand) errand = {0};
    if (!parse(&errand, argc, argv, no_options,
               "A message in flight still gets its answer, and new files are still backed up.\n"
               "The pause lasts across restarts, until 'smm resume'.\n\n" EXIT_STATUSES))
        return EX_USAGE;
    return conclude(&errand, carry_out(&errand, control_pause));
}

int command_resume(int argc, char **argv)
{
    g_auto(Errand) errand = {0};
    if (!parse(&errand, argc, argv, no_options, EXIT_STATUSES))
        return EX_USAGE;
    return conclude(&errand, carry_out(&errand, control_resume));
}

static bool must_serve(const char *path, GError **error)
{
    Folder folder;
    if (!folder_open(&folder, path, error))
        return false;
    bool must = !lock_is_taken(&folder) &&
                (control_user_can_share(&folder) || fail(error, CONTROL_USER_ADVICE));
    folder_close(&folder);
    return must;
}

/* `instead` replaces the sentence that says it is done, unless it is NULL. */
static int try_now(Errand *errand, const char *instead)
{
    bool alone = enter(errand, errand->operand) && must_serve(errand->folder, &errand->error);
    g_autofree char *done =
        errand->error ? NULL : control_retry(errand->folder, errand->by, &errand->error);
    int status = conclude(errand, g_strdup(done && instead ? instead : done));
    if (status != EXIT_SUCCESS || !alone)
        return status;
    (void)fflush(stdout);
    char run[] = "run", once[] = "--once";
    return command_run(3, (char *[]){run, once, errand->folder, NULL});
}

int command_try_now(const char *command, const char *folder, const char *sentence)
{
    g_auto(Errand) errand = {.operand = folder, .by = signature(command)};
    return try_now(&errand, sentence);
}

int command_retry(int argc, char **argv)
{
    g_auto(Errand) errand = {0};
    if (!parse(&errand, argc, argv, no_options,
               "A daemon tries at once, and starts its retry schedule again. Without one, this\n"
               "is 'smm run --once FOLDER', and exits as that does.\n\n" EXIT_STATUSES))
        return EX_USAGE;
    return try_now(&errand, NULL);
}

int command_skip(int argc, char **argv)
{
    gboolean whole_file = false;
    const GOptionEntry options[] = {
        {"file", 0, 0, G_OPTION_ARG_NONE, &whole_file, "Skip the rest of its file too", NULL},
        {0},
    };
    g_auto(Errand) errand = {0};
    if (!parse(&errand, argc, argv, options,
               "What is skipped goes to a rejected file in request/, which 'smm resend' can queue\n"
               "again. Without a daemon, nothing is sent.\n\n" EXIT_STATUSES))
        return EX_USAGE;
    if (!enter(&errand, errand.operand))
        return conclude(&errand, NULL);
    /* A wish that Ctrl-C left behind would skip some later message. */
    process_block_signals();
    return conclude(&errand, control_skip(errand.folder, whole_file, errand.by, &errand.error));
}

static char *resend(Errand *errand)
{
    g_autofree char *config = g_build_filename(errand->operand, SETTINGS_NAME, NULL);
    if (g_file_test(config, G_FILE_TEST_EXISTS))
        return carry_out(errand, control_resend_remote);
    g_autofree char *typed_place = g_path_get_dirname(errand->operand);
    g_autofree char *place = realpath(typed_place, NULL);
    if (!place) {
        fail_errno(&errand->error, "cannot open its folder");
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(place);
    AUTO_CLOSE int fd = fs_open_folder(AT_FDCWD, folder);
    if (!g_str_equal(strrchr(place, '/') + 1, folder_name_of(fd, PLACE_REQUEST))) {
        fail(&errand->error, "this is not in the request folder of a connection");
        return NULL;
    }
    g_autofree char *name = g_path_get_basename(errand->operand);
    return enter(errand, folder) ? control_resend(errand->folder, name, errand->by, &errand->error)
                                 : NULL;
}

int command_resend(int argc, char **argv)
{
    g_auto(Errand) errand = {0};
    if (!parse(
            &errand, argc, argv, no_options,
            "FILE is such as request/a.rejected.hl7; correct its messages first. It gets a free\n"
            "name without '.rejected', so nothing is overwritten. Given a connection\n"
            "folder instead, it queues again the dead letters at its broker.\n\n" EXIT_STATUSES))
        return EX_USAGE;
    return conclude(&errand, resend(&errand));
}
