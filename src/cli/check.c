/* smm check: says what would keep each connection from working, and changes nothing. */
#include "alert/alerts.h"
#include "cli/check_connection.h"
#include "cli/check_ports.h"
#include "cli/commands.h"
#include "cli/roots.h"
#include "cli/run_web.h"
#include "config/settings.h"
#include "daemon/process.h"
#include "util/locked.h"

#include <stdio.h>
#include <sysexits.h>

/* A dead destination holds its thread until it times out. */
#define MOST_AT_ONCE 200U

static const char details[] =
    "Checks each config, and that this user may write where smm must. Nothing is written or\n"
    "locked, so smm may be running. --connect sends no message; a connection with a faulty\n"
    "config is not tried. The steps are: name, connect, certificate, credentials, reply.\n"
    "--alerts checks connections too only if a root is named, or with --connect.\n"
    "\n"
    "Exit status:\n"
    "   0  all is well, or there are only warnings\n"
    "  64  a mistake in the command line\n"
    "  78  a fault, an unknown key, a failed step or alert, or no connection\n";

typedef struct {
    const GPtrArray *paths;
    bool connect;

    GMutex lock;
    unsigned taken;
    unsigned printed;
    unsigned failed;
    char **reports;       /* by position in `paths`; each waits here for those before it */
    Settings **listeners; /* by position too; NULL for other folders */
} Round;

static void print(const char *text)
{
    (void)fputs(text, stdout);
    (void)fflush(stdout);
}

static bool take_next(Round *round, unsigned *index)
{
    LOCKED(round);
    *index = round->taken++;
    return *index < round->paths->len;
}

static void hand_in(Round *round, unsigned index, GString *report, bool well)
{
    LOCKED(round);
    round->failed += !well;
    round->reports[index] = g_string_free(report, false);
    for (; round->reports[round->printed]; round->printed++)
        print(round->reports[round->printed]);
}

static void *work(void *data)
{
    Round *round = data;
    for (unsigned index; take_next(round, &index);) {
        GString *report = g_string_new(NULL);
        const char *path = round->paths->pdata[index];
        g_autoptr(Settings) settings = settings_load(path);
        bool well = check_settings(path, settings, round->connect, report);
        if (settings->faults->len == 0 && *settings_port(settings)->address)
            round->listeners[index] = g_steal_pointer(&settings);
        hand_in(round, index, report, well);
    }
    return NULL;
}

/* Returns how many are not well. Adds the settings of those that listen to `listeners`. */
static unsigned check_connections(const GPtrArray *paths, bool connect, GPtrArray *listeners)
{
    g_autofree Settings **kept = g_new0(Settings *, paths->len + 1);
    g_auto(GStrv) reports = g_new0(char *, paths->len + 1);
    Round round = {.paths = paths, .connect = connect, .reports = reports, .listeners = kept};
    g_mutex_init(&round.lock);

    unsigned wanted = connect ? MIN(paths->len, MIN(process_busy_limit(0), MOST_AT_ONCE)) : 1;
    GThread *threads[MOST_AT_ONCE];
    unsigned count = 0;
    while (count + 1 < wanted && (threads[count] = g_thread_try_new("check", work, &round, NULL)))
        count++;
    work(&round);
    while (count > 0)
        g_thread_join(threads[--count]);
    g_mutex_clear(&round.lock);
    for (unsigned i = 0; i < paths->len; i++)
        if (kept[i])
            g_ptr_array_add(listeners, kept[i]);
    return round.failed;
}

static bool report_search(const Inventory *inventory)
{
    g_autoptr(GString) report = g_string_new(NULL);
    for (unsigned i = 0; i < inventory->troubles->len; i++)
        check_say(report, "%s", (const char *)inventory->troubles->pdata[i]);
    bool is_empty = inventory->connections->len == 0;
    /* Only a warning, since renaming its config is a way to retire a connection. */
    for (unsigned i = is_empty; i < inventory->near_misses->len; i++)
        check_say(report, "%s: if this is meant as a config, rename it to exactly %s (warning)",
                  (const char *)inventory->near_misses->pdata[i], SETTINGS_NAME);
    if (is_empty && (inventory->troubles->len == 0 || inventory->near_misses->len > 0)) {
        g_autofree char *why = roots_explain_emptiness(inventory);
        check_say(report, "%s", why);
    }
    print(report->str);
    return inventory->troubles->len == 0 && !is_empty;
}

static int check_roots(char **argv, const char *ini_path, bool connect)
{
    g_auto(GStrv) roots = NULL;
    g_autoptr(Ini) ini = NULL;
    int status = roots_gather(argv, ini_path, &roots, &ini);
    if (status != EX_OK)
        return status;

    g_autoptr(GString) report = g_string_new(NULL);
    bool can_serve_page = !ini || run_web_check(&ini->web, report);
    print(report->str);

    g_autoptr(Inventory) inventory = walk_roots((const char *const *)roots);
    bool searched = report_search(inventory);
    g_autoptr(GPtrArray) listeners = g_ptr_array_new_with_free_func((GDestroyNotify)settings_free);
    unsigned failed = check_connections(inventory->connections, connect, listeners);
    bool can_listen = check_ports(listeners, g_string_truncate(report, 0));
    print(report->str);
    if (failed > 0 && inventory->connections->len > 1)
        printf("%u of %u connections failed the check\n", failed, inventory->connections->len);
    return can_serve_page && searched && can_listen && failed == 0 ? EX_OK : EX_CONFIG;
}

static int check_alerts(const char *ini_path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Ini) ini = ini_load(ini_path, &error);
    if (!ini)
        return command_fail(EX_CONFIG, error);
    g_autoptr(GString) report = g_string_new(NULL);
    bool sent = alerts_test(&ini->alerts, report);
    print(report->str);
    return sent ? EX_OK : EX_CONFIG;
}

int command_check(int argc, char **argv)
{
    gboolean connect = false;
    gboolean alerts = false;
    g_autofree char *ini_path = NULL;
    const GOptionEntry options[] = {
        {"connect", 0, 0, G_OPTION_ARG_NONE, &connect, "Also try to reach each destination", NULL},
        {"alerts", 0, 0, G_OPTION_ARG_NONE, &alerts, "Send a test alert through each channel",
         NULL},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &ini_path, "Also check this smm.ini and its roots",
         "FILE"},
        {0},
    };
    if (!command_parse(&argc, &argv, options, details))
        return EX_USAGE;
    if (alerts && !ini_path)
        return command_misused(argv[0], "--alerts needs --config, to name the smm.ini");
    int status = !alerts || connect || argv[1] ? check_roots(argv, ini_path, connect) : EX_OK;
    return alerts && check_alerts(ini_path) != EX_OK ? EX_CONFIG : status;
}
