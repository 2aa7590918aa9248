#include "cli/find_scope.h"

#include "cli/commands.h"
#include "cli/roots.h"

#include <sysexits.h>

int scope_resolve(Scope *scope, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (!period_parse(&scope->period, scope->since, scope->until, &error))
        return command_misused(argv[0], "%s", error->message);
    g_auto(GStrv) roots = NULL;
    int status = roots_gather(argv, scope->ini_path, &roots, NULL);
    if (status != EX_OK)
        return status;

    g_autoptr(Inventory) inventory = walk_roots((const char *const *)roots);
    for (unsigned i = 0; i < inventory->troubles->len; i++)
        scope_complain(scope, inventory->troubles->pdata[i]);
    if (inventory->connections->len == 0) {
        g_autofree char *why = roots_explain_emptiness(inventory);
        log_to_stderr("%s", why);
        return EX_CONFIG;
    }
    g_ptr_array_add(inventory->connections, NULL);
    scope->connections = (char **)g_ptr_array_steal(inventory->connections, NULL);
    return EX_OK;
}

void scope_complain(Scope *scope, const char *trouble)
{
    if (!trouble)
        return;
    log_to_stderr("%s; the answer may be incomplete", trouble);
    scope->is_incomplete = true;
}

int scope_finish(Scope *scope, const GString *out, int status)
{
    return !command_print(out) || scope->is_incomplete ? EX_IOERR : status;
}

void scope_clear(Scope *scope)
{
    g_free(scope->since);
    g_free(scope->until);
    g_free(scope->ini_path);
    g_strfreev(scope->connections);
}
