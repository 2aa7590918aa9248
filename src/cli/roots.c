#include "cli/roots.h"

#include "cli/commands.h"
#include "daemon/search.h"
#include "util/text.h"

#include <sysexits.h>

int roots_gather(char **argv, const char *ini_path, char ***roots, Ini **loaded)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Ini) ini = ini_path ? ini_load(ini_path, &error) : NULL;
    if (error)
        return command_fail(EX_CONFIG, error);
    if (g_strv_contains((const char *const *)argv, ""))
        return command_misused(argv[0], "the name of a root is empty");
    if (!argv[1] && !(ini && ini->roots[0]))
        return command_misused(argv[0], "name a root folder, here or as 'roots' under [smm] in "
                                        "the file given with --config");

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)argv + 1);
    if (ini)
        g_strv_builder_addv(builder, (const char **)ini->roots);
    *roots = g_strv_builder_end(builder);
    if (loaded)
        *loaded = g_steal_pointer(&ini);
    return EX_OK;
}

char *roots_explain_emptiness(const Inventory *inventory)
{
    const GPtrArray *near_misses = inventory->near_misses;
    g_autofree char *advice = search_advice(near_misses->len > 0 ? near_misses->pdata[0] : NULL);
    g_autofree char *line = g_strconcat("no connection found: ", advice, NULL);
    return text_printable(line);
}
