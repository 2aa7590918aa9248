/* smm rejects: counts rejections and warnings by their cause. */
#include "cli/commands.h"
#include "cli/find_scope.h"
#include "format/charset.h"
#include "report/causes.h"
#include "util/clock.h"

#include <inttypes.h>
#include <sysexits.h>

static const char details[] =
    "Names, dates and numbers in the registry's words are left out. For the whole of a reason,\n"
    "give its control id to 'smm find'.\n" SCOPE_DATES_HELP "\n"
    "Exit status:\n"
    "   0  counted, whether or not there are rejections\n"
    "  64  a mistake in the command line\n"
    "  74  something could not be read, so the answer may be incomplete\n"
    "  78  no connection\n";

static void add_count(GString *out, uint64_t count)
{
    g_string_append_printf(out, "%" PRIu64 " message%s", count, count == 1 ? "" : "s");
}

static void add_list(GString *out, const Causes *causes, Fate fate, const char *title,
                     uint64_t count)
{
    g_string_append(out, title);
    add_count(out, count);
    g_string_append_c(out, '\n');
    for (unsigned i = 0; i < causes->causes->len; i++) {
        const Cause *cause = causes->causes->pdata[i];
        if (cause->fate != fate)
            continue;
        g_string_append(out, "  ");
        text_append_printable(out, span_of(cause->words));
        g_string_append(out, ", ");
        add_count(out, cause->messages);
        g_string_append_printf(out, "\n      last on %.10s", clock_text(cause->example->time).text);
        if (*cause->example->control_id) {
            g_string_append(out, ", control id ");
            text_append_printable(out, span_of(cause->example->control_id));
        }
        g_string_append_c(out, '\n');
    }
}

/* A spreadsheet runs a cell that starts like a formula, even in quotes. Where lists are separated
 * by semicolons, it starts a cell after each of those too. */
static void add_cell(GString *out, const char *value)
{
    g_autofree char *text = text_printable(value);
    g_string_append(out, ",\"");
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && strspn(at + strspn(at, " \""), "=+-@") > 0)
            g_string_append_c(out, '\'');
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
    }
    g_string_append_c(out, '"');
}

static void add_table(GString *out, const Causes *causes)
{
    /* Without the mark, Excel takes the file for the local code page. */
    g_string_append(out,
                    UTF8_MARK "kind,messages,cause,last_seen,last_control_id,last_connection\r\n");
    for (unsigned i = 0; i < causes->causes->len; i++) {
        const Cause *cause = causes->causes->pdata[i];
        g_string_append_printf(out, "%s,%" PRIu64,
                               cause->fate == FATE_REJECTED ? "rejection" : "warning",
                               cause->messages);
        add_cell(out, cause->words);
        g_string_append_printf(out, ",%.10s", clock_text(cause->example->time).text);
        add_cell(out, cause->example->control_id);
        add_cell(out, cause->example->connection);
        g_string_append(out, "\r\n");
    }
}

int command_rejects(int argc, char **argv)
{
    g_auto(Scope) scope = {0};
    gboolean csv = false;
    const GOptionEntry options[] = {
        SCOPE_OPTIONS(scope),
        {"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print a table for a spreadsheet", NULL},
        {0},
    };
    if (!command_parse(&argc, &argv, options, details))
        return EX_USAGE;
    int status = scope_resolve(&scope, argv);
    if (status != EX_OK)
        return status;

    g_autoptr(Causes) causes = causes_count((const char *const *)scope.connections, scope.period);
    scope_complain(&scope, causes->trouble);
    g_autoptr(GString) out = g_string_new(NULL);
    if (csv) {
        add_table(out, causes);
    } else {
        add_list(out, causes, FATE_REJECTED, "Rejected: ", causes->rejected);
        add_list(out, causes, FATE_ACCEPTED, "\nAccepted with a warning: ", causes->warned);
    }
    return scope_finish(&scope, out, EX_OK);
}
