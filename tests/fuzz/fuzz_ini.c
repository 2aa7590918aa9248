/* smm.ini: it gives roots that mean the same when written back, or an error that names the file. */
#include "fuzz.h"

#include "config/ini.h"

#define LONGEST_WRITTEN_ROOT 900

static Ini *load(Span text)
{
    g_autofree char *path = fuzz_write("smm.ini", text);
    g_autoptr(GError) error = NULL;
    Ini *ini = ini_load(path, &error);
    g_assert_cmpint(!ini, !=, !error);
    if (error) {
        g_assert_true(g_str_has_prefix(error->message, path));
        g_assert_null(strpbrk(error->message, "\r\n"));
        /* iniparser must take all that was vetted. */
        g_assert_false(g_str_has_prefix(error->message + strlen(path), " cannot be parsed"));
    }
    return ini;
}

static void check_written_back(const char *root)
{
    if (strchr(root, '"') || g_str_has_suffix(root, "/") || strlen(root) > LONGEST_WRITTEN_ROOT)
        return;
    /* The slash keeps a last space from being trimmed. */
    g_autofree char *text = g_strdup_printf("[smm]\nroots = \"%s/.\"\n", root);
    g_autoptr(Ini) ini = load(span_of(text));
    g_assert_true(ini && g_strv_length(ini->roots) == 1);
    g_assert_cmpstr(ini->roots[0], ==, root);
}

void fuzz(Span input, G_GNUC_UNUSED unsigned variant)
{
    g_autoptr(Ini) ini = load(input);
    if (!ini)
        return;
    for (char **root = ini->roots; *root; root++)
        g_assert_true(g_path_is_absolute(*root) && !strpbrk(*root, ",\r\n"));
    if (ini->roots[0])
        check_written_back(ini->roots[0]);
}
