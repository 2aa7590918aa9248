#include "alert/alerts.h"
#include "cli/check_folder.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/roots.h"
#include "cli/run_web.h"
#include "daemon/supervisor.h"
#include "util/log.h"

#include <poll.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

static const char details[] =
    "A connection is a folder with an smm.config.txt; it may be a root or lie below one.\n"
    "Without --once, smm stays in the foreground. SIGTERM stops it; SIGHUP makes it look\n"
    "at everything again and retry.\n"
    "\n"
    "Exit status:\n"
    "   0  all was accepted, there was nothing to do, or the daemon was stopped\n"
    "   1  something was rejected or held (--once)\n"
    "  64  a mistake in the command line\n"
    "  69  another smm is serving these folders\n"
    "  75  try later (--once)\n"
    "  78  a set-up problem\n";

static const int exit_statuses[] = {
    [ENDING_WELL] = EXIT_SUCCESS,         [ENDING_LEFTOVERS] = EXIT_FAILURE,
    [ENDING_LOCKED_OUT] = EX_UNAVAILABLE, [ENDING_TRY_LATER] = EX_TEMPFAIL,
    [ENDING_SETUP_PROBLEM] = EX_CONFIG,
};

/* The supervisor must never wait, not even for a pipe that nobody reads. */
static void print_sentence_if_room(const char *sentence)
{
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) != 0)
        log_to_stderr("%s", sentence);
}

/* `ini` may be NULL. */
static Summary serve_with_alerts(const char *const *roots, const Ini *ini, ServeMode mode,
                                 Notify notify)
{
    Alerts *alerts =
        ini && mode == SERVE_FOR_EVER ? alerts_start(&ini->alerts, roots, notify) : NULL;
    Summary summary = supervisor_run(roots, mode, notify);
    summary.stuck |= !alerts_stop(alerts);
    if (ini && mode == SERVE_ONCE && !summary.interrupted)
        alerts_look_once(&ini->alerts, roots, notify);
    return summary;
}

/* Silence would be taken to mean that these were sent. */
static void complain_of_strays(const char *const *roots)
{
    g_autoptr(Inventory) inventory = walk_roots(roots);
    g_autoptr(GPtrArray) strays = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < inventory->connections->len; i++)
        check_for_strays(inventory->connections->pdata[i], strays);
    command_complain_of_each(strays);
}

static int serve(char **roots, const Ini *ini, ServeMode mode)
{
    WebServer *web = NULL;
    if (ini && mode == SERVE_FOR_EVER) {
        int status = run_web_start(&ini->web, (const char *const *)roots, &web);
        if (status != EX_OK)
            return status;
    }

    /* cron mails whatever is printed, and may start a daemon every minute. */
    bool chatty = mode == SERVE_FOR_EVER && isatty(STDERR_FILENO);
    if (chatty) {
        g_autofree char *names = g_strjoinv(", ", roots);
        log_to_stderr("starting on %s; press Ctrl-C to stop", names);
    }

    ProgressBar *bar = mode == SERVE_ONCE ? progress_start((const char *const *)roots) : NULL;
    Summary summary = serve_with_alerts((const char *const *)roots, ini, mode,
                                        mode == SERVE_ONCE ? progress_say : print_sentence_if_room);
    progress_stop(bar);
    if (chatty && summary.ending == ENDING_LOCKED_OUT)
        log_to_stderr(ALREADY_SERVED);
    /* A pause is no news to cron, but a person takes silence for success. */
    if (mode == SERVE_ONCE && summary.ending == ENDING_TRY_LATER && isatty(STDERR_FILENO))
        log_to_stderr("messages still wait; 'smm status' shows them");
    if (!web_stop(web) || summary.stuck)
        _exit(exit_statuses[summary.ending]);
    if (mode == SERVE_ONCE && summary.ending == ENDING_WELL && !summary.interrupted)
        complain_of_strays((const char *const *)roots);
    return exit_statuses[summary.ending];
}

int command_run(int argc, char **argv)
{
    gboolean once = false;
    g_autofree char *ini_path = NULL;
    const GOptionEntry options[] = {
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Send what is there, then exit", NULL},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &ini_path, "Also serve the roots in this smm.ini",
         "FILE"},
        {0},
    };
    if (!command_parse(&argc, &argv, options, details))
        return EX_USAGE;

    g_auto(GStrv) roots = NULL;
    g_autoptr(Ini) ini = NULL;
    int status = roots_gather(argv, ini_path, &roots, &ini);
    if (status != EX_OK)
        return status;
    return serve(roots, ini, once ? SERVE_ONCE : SERVE_FOR_EVER);
}
