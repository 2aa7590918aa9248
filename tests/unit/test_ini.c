#include "config/ini.h"

#include "unit.h"
#include "util/clock.h"

#include <sys/stat.h>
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
        {"[smm]\nsecret=", "smm.ini:2: unknown key; the nearest known key is"},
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

static Ini *load_with_mode(const char *content, mode_t mode, GError **error)
{
    unit_write("smm.ini", content, -1);
    ck_assert_int_eq(chdir(unit_folder()), 0);
    ck_assert_int_eq(chmod("smm.ini", mode), 0);
    return ini_load("smm.ini", error);
}

TEST(web_and_alert_keys_are_read_and_have_defaults)
{
    g_autoptr(Ini) ini = load_with_mode("[web]\nlisten = [::1]:8080\ntoken_file = token\n"
                                        "hosts = a.example, b.example\nkey =\n"
                                        "[Alerts]\nmail_to = a@example.org , b@example.org\n"
                                        "mail_server = mail.example.org:465\nLow_Disk = 2 MB\n"
                                        "ignore = Outage, silence\ncommand = logger \"$A\"\n",
                                        0640, NULL);
    ck_assert_str_eq(ini->web.listen, "[::1]:8080");
    ck_assert(g_path_is_absolute(ini->web.token_file));
    ck_assert_str_eq(ini->web.hosts[1], "b.example");
    ck_assert_ptr_null(ini->web.key);
    ck_assert_str_eq(ini->alerts.mail_to[1], "b@example.org");
    ck_assert_str_eq(ini->alerts.mail_server, "smtps://mail.example.org:465");
    ck_assert_str_eq(ini->alerts.command, "logger \"$A\"");
    ck_assert_int_eq(ini->alerts.low_disk, 2 << 20);
    ck_assert_uint_eq(ini->alerts.ignored, 1U << CONDITION_OUTAGE | 1U << CONDITION_SILENCE);
    ck_assert_int_eq(ini->alerts.outage_after, 15 * MINUTE);
}

TEST(a_faulty_alert_key_is_named_and_its_value_is_not)
{
    const char *cases[][2] = {
        {"interval = 10", "smm.ini:2: interval must be a number with its unit"},
        {"interval = 0", "smm.ini:2: interval must be 100ms or more"},
        {"mail_to = Secret <secret@example.org>", "mail_to must be bare addresses"},
        {"mail_to = secret@example.org", "needs both mail_to and mail_server"},
        {"mail_server = me:secret@example.org", "mail_server must be a host and its port"},
        {"mail_user = secret", "needs both mail_user and mail_password_file"},
        {"webhook = example.org/secret", "webhook must start with https://"},
        {"ignore = outages", "the nearest is \"outage\""},
        {"silence_folders = a", "needs silence_after"},
        {"listen = secret", "listen belongs under a line [web]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("[alerts]\n", cases[i][0], NULL);
        g_autofree char *message = load(text, -1);
        ck_assert_msg(strstr(message, cases[i][1]) && !strstr(message, "secret"), "%s", message);
    }
}

TEST(a_file_that_others_can_change_may_not_name_a_command)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(load_with_mode("[alerts]\ncommand = true\n", 0666, &error));
    ck_assert_ptr_nonnull(strstr(error->message, "others can change this file"));
}
