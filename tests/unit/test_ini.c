#include "config/ini.h"

#include "unit.h"

#include <unistd.h>

/* The roots with | between and the test's folder as @, or the error. */
static char *load(const char *content, gssize length)
{
    unit_write("etc/smm.ini", content, length);
    ck_assert_int_eq(chdir(unit_folder()), 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(Ini) ini = ini_load("etc/smm.ini", &error);
    ck_assert_int_eq(unlink("etc/smm.ini"), 0);
    if (!ini)
        return g_strdup(error->message);
    g_autofree char *joined = g_strjoinv("|", ini->roots);
    g_autofree char *here = g_get_current_dir();
    GString *text = g_string_new(joined);
    g_string_replace(text, here, "@", 0);
    return g_string_free(text, false);
}

TEST(roots_are_read_however_the_file_is_saved)
{
    const char *cases[][2] = {
        {"[smm]\nroots = /a, my clinics/ ,../b,\n", "/a|@/etc/my clinics|@/b"},
        {"\xEF\xBB\xBF[SMM]\r\n\tRoots=/a\r\n\x1A", "/a"},
        {"; c:\\\r[ smm ] # main\rroots = /a ; why", "/a"},
        {"[smm]\nroots\xC2\xA0=\xC2\xA0/a=b", "/a=b"},
        {"[smm]\nroots = \"/a #2, /b;c\\\" # why", "/a #2|/b;c\\"},
        {"[smm]\nroots =\n", ""},
        {"[smm]\nroots = \"\"\n", ""},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *roots = load(cases[i][0], -1);
        ck_assert_str_eq(roots, cases[i][1]);
    }
    size_t length;
    g_autofree char *wide = g_convert(cases[0][0], -1, "UTF-16", "UTF-8", NULL, &length, NULL);
    g_autofree char *roots = load(wide, (gssize)length);
    ck_assert_str_eq(roots, cases[0][1]);
}

TEST(what_iniparser_would_misread_is_an_error_that_quotes_no_value)
{
    const char *cases[][2] = {
        {"[smm]\nroots = /secret#1", "smm.ini:2: # would start a comment"},
        {"[smm]\nroots = /secret ; /b", "smm.ini:2: ; would start a comment"},
        {"[smm]\nroots = /secret,\\\n/b", "smm.ini:2: the value ends in a backslash"},
        {"[smm]\nroots = \"/secret\", \"/b\"", "smm.ini:2: quotes must go around"},
        {"[smm]\nroots: /secret=1", "smm.ini:2: expected \"key = value\""},
        {"[smm]\nroots = /a\n\nroots = /secret", "smm.ini:4: roots is already set on line 2"},
        {"[smm]\nroot = /secret", "smm.ini:2: unknown key \"root\"; the nearest known key is"},
        {"[smm]\nsecret=", "smm.ini:2: unknown key; the nearest known key is \"roots\""},
        {"[ssm]\n", "smm.ini:1: unknown section \"ssm\"; the nearest known section is \"smm\""},
        {"roots = /secret", "smm.ini:1: roots belongs under a line [smm]"},
        {"{\\rtf1 secret", "save it as plain text"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = load(cases[i][0], -1);
        ck_assert_msg(strstr(message, cases[i][1]) && !strstr(message, "secret"), "%s", message);
    }
}

TEST(a_line_of_any_length_is_read_whole_or_refused)
{
    for (size_t length = 990; length < 1030; length++) {
        g_autofree char *name = g_strnfill(length, 'x');
        g_autofree char *text = g_strdup_printf("# %s%s\n[smm]\nroots = /%s", name, name, name);
        g_autofree char *result = load(text, -1);
        ck_assert(length < 995 ? g_str_equal(result + 1, name) : !!strstr(result, ":3: the line"));
    }
}
