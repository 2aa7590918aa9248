/* smm sync. */
#include "cli/commands.h"
#include "config/settings.h"
#include "queue/control_user.h"
#include "source/sql/audit_script.h"
#include "source/sql/orders.h"
#include "source/sql/sql_source.h"

#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

static const char details[] =
    "A daemon starts the run at once. Without one, this is 'smm run --once FOLDER', and\n"
    "exits as that does. The options are for Source: SQL.\n"
    "\n"
    "Exit status:\n"
    "   0  done, or the daemon was told\n"
    "   1  something was rejected, or not done; the reason is printed\n"
    "  64  a mistake in the command line\n"
    "  75  try later\n"
    "  78  a set-up problem\n";

typedef struct {
    char *since;
    gboolean full;
    gboolean reset;
    gboolean install_audit;
} Wishes;

static int count_options(const Wishes *wishes)
{
    return (wishes->since != NULL) + wishes->full + wishes->reset + wishes->install_audit;
}

static int refuse(const char *folder, const char *sentence, int status)
{
    log_to_stderr("%s: %s", folder, sentence);
    return status;
}

static int print_audit_script(const char *folder, const SourceOptions *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(Db) db = sql_source_connect(options, NULL, &error);
    if (!db || !audit_write_script(db, options->sql.tables, script, &error))
        return refuse(folder, error->message,
                      error->code == VERDICT_TRY_LATER ? EX_TEMPFAIL : EX_CONFIG);
    return command_print(script) ? EX_OK : EXIT_FAILURE;
}

static bool give_order(const char *folder, const SqlOptions *options, const char *order,
                       GError **error)
{
    Folder place;
    if (!folder_open(&place, folder, error))
        return false;
    bool can_share = control_user_can_share(&place);
    folder_close(&place);
    if (!can_share)
        return fail(error, "run this as the user who serves the folder, or as root");
    g_autoptr(GPtrArray) warnings = position_peek_at_warnings(options, folder);
    if (!g_str_equal(order, ORDER_FULL))
        command_complain_of_each(warnings);
    g_autoptr(Tray) tray = tray_hold(folder);
    return order_give(tray, order, error);
}

static int sync_folder(char *folder, const Wishes *wishes, const char *order)
{
    g_autoptr(GError) error = NULL;
    if (!control_user_assume(folder, &error))
        return refuse(folder, error->message, EXIT_FAILURE);
    g_autoptr(Settings) settings = settings_load(folder);
    const SourceOptions *options = &settings->receiving;
    for (unsigned i = 0; i < settings->faults->len; i++)
        refuse(folder, settings->faults->pdata[i], EX_CONFIG);
    if (settings->faults->len > 0)
        return EX_CONFIG;
    if (!options->source || *options->access.address)
        return refuse(folder, "it has no Source that fetches; to send now, use 'smm retry'",
                      EX_CONFIG);
    if (options->source != &sql_source && count_options(wishes) > 0)
        return refuse(folder, "that option is for Source: SQL; leave it out", EX_USAGE);

    if (wishes->install_audit)
        return print_audit_script(folder, options);
    if (options->source == &sql_source && !give_order(folder, &options->sql, order, &error))
        return refuse(folder, error->message, EXIT_FAILURE);
    if (!wishes->reset)
        return command_try_now("sync", folder, "Fetching now.");
    puts("The position is forgotten. The next run copies all rows.");
    return EX_OK;
}

int command_sync(int argc, char **argv)
{
    Wishes wishes = {0};
    const GOptionEntry options[] = {
        {"since", 0, 0, G_OPTION_ARG_STRING, &wishes.since,
         "Send again what has changed since then, such as 2027-01-31", "DATE"},
        {"full", 0, 0, G_OPTION_ARG_NONE, &wishes.full,
         "Send all rows, and delete those that no longer pass the Filter", NULL},
        {"reset", 0, 0, G_OPTION_ARG_NONE, &wishes.reset,
         "Only forget the position, so that the next run is a full one", NULL},
        {"install-audit", 0, 0, G_OPTION_ARG_NONE, &wishes.install_audit,
         "Only print the SQL for the Audit Table and its triggers", NULL},
        {0},
    };
    bool parsed = command_parse(&argc, &argv, options, details);
    g_autofree char *date = wishes.since;
    if (!parsed)
        return EX_USAGE;
    if (argc != 2 || !*argv[1])
        return command_misused("sync", "name one connection folder");
    if (count_options(&wishes) > 1)
        return command_misused("sync", "give at most one option");
    g_autofree char *order =
        date ? order_since(date) : g_strdup(wishes.full || wishes.reset ? ORDER_FULL : ORDER_NOW);
    if (!order)
        return command_misused("sync", "--since takes a date such as 2027-01-31 or "
                                       "'2027-01-31 14:05'");
    g_autofree char *folder = realpath(argv[1], NULL);
    g_autoptr(GError) error = NULL;
    if (folder)
        return sync_folder(folder, &wishes, order);
    fail_errno(&error, "cannot open the folder");
    return refuse(argv[1], error->message, EXIT_FAILURE);
}
