/* smm status: how each connection stands. */
#include "cli/commands.h"
#include "cli/roots.h"
#include "cli/status_table.h"
#include "report/board.h"
#include "util/clock.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sysexits.h>
#include <unistd.h>

#define WATCH_INTERVAL (2 * SECOND)
#define CLEAR_SCREEN "\033[H\033[J"

enum {
    SUMMARY_LINES = 2,
};

static const char details[] =
    "Only reads, and works with or without a daemon. Trouble comes first.\n"
    "\n"
    "Exit status:\n"
    "   0  all is well\n"
    "   1  smm is retrying, or something needs a look\n"
    "   2  a set-up problem, a daemon that died, or no connection\n"
    "  64  a mistake in the command line\n"
    "  74  the answer could not be written\n"
    "  78  a fault in smm.ini\n";

/* Trouble is at the top, so it is the rows above the summary that go. */
static void fit_to_screen(GString *text)
{
    struct winsize screen;
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", 0);
    unsigned count = g_strv_length(lines);
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) != 0 || screen.ws_row <= SUMMARY_LINES ||
        count <= screen.ws_row)
        return;
    g_string_truncate(text, 0);
    for (unsigned i = 0; i + 1 < count; i++)
        if (i + SUMMARY_LINES + 1 < screen.ws_row || i + SUMMARY_LINES + 1 >= count)
            g_string_append_printf(text, "%s\n", lines[i]);
}

static void explain_emptiness(GString *text, const char *const *roots)
{
    g_autoptr(Inventory) inventory = walk_roots(roots);
    g_autofree char *why = roots_explain_emptiness(inventory);
    g_string_append_printf(text, "%s\n", why);
}

/* Returns the exit status, or -1 if the answer cannot be written. */
static int show(Board *board, const char *const *roots, bool json, bool watch)
{
    g_autoptr(GPtrArray) all = board_read(board, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    bool screen = status_has_screen(STDOUT_FILENO);
    const char *no_colour = g_getenv("NO_COLOR");
    if (json)
        facts_append_json(text, all);
    else if (all->len > 0)
        status_table_append(text, all, screen && !(no_colour && *no_colour));
    else
        explain_emptiness(text, roots);

    if (watch && screen && !json) {
        fit_to_screen(text);
        g_string_prepend(text, CLEAR_SCREEN);
    } else if (watch) {
        g_string_append_c(text, '\n');
    }
    /* After "| head", the health is still of use. */
    if (!command_print(text) && (watch || errno != EPIPE))
        return -1;
    return (int)(all->len > 0 ? ((const Facts *)all->pdata[0])->health : HEALTH_BROKEN);
}

int command_status(int argc, char **argv)
{
    gboolean json = false;
    gboolean watch = false;
    g_autofree char *ini_path = NULL;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"watch", 0, 0, G_OPTION_ARG_NONE, &watch, "Print again every 2 seconds", NULL},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &ini_path, "Also show the roots in this smm.ini",
         "FILE"},
        {0},
    };
    if (!command_parse(&argc, &argv, options, details))
        return EX_USAGE;
    g_auto(GStrv) roots = NULL;
    int status = roots_gather(argv, ini_path, &roots, NULL);
    if (status != EX_OK)
        return status;

    Board *board = board_new((const char *const *)roots);
    while ((status = show(board, (const char *const *)roots, json, watch)) >= 0 && watch)
        g_usleep(WATCH_INTERVAL);
    board_free(board);
    return status < 0 ? EX_IOERR : status;
}
