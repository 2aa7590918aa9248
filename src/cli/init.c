/* smm init: makes a connection folder that works, or nothing. */
#include "cli/check_folder.h"
#include "cli/commands.h"
#include "cli/init_form.h"
#include "cli/init_interview.h"
#include "cli/init_site.h"
#include "config/settings.h"

#include <stdio.h>
#include <sysexits.h>
#include <unistd.h>

#define CA_NAME "ca.pem"
#define PASSWORD_NAME "password.txt"

static const char details[] =
    "--type and --url are needed, and with --user-id a password. On a terminal, smm asks for\n"
    "what is missing. Paths given with --set are relative to FOLDER. For a list, such as\n"
    "Custom Transformations, each --set adds one item. An existing config is never replaced.\n"
    "\n"
    "Exit status:\n"
    "   0  the connection was made\n"
    "  64  a mistake in the command line\n"
    "  73  the folder cannot be made, or is a connection already\n"
    "  78  the settings are faulty, so nothing was made\n";

typedef struct {
    char *label;
    char *type;
    char *url;
    char *user_id;
    char *facility_id;
    char *password_file;
    char *ca_file;
    char **lines;

    Secret *password; /* NULL until known */
    Secret *ca_text;
} Order;

static void order_clear(Order *order)
{
    char *strings[] = {order->label,   order->type,        order->url,
                       order->user_id, order->facility_id, order->password_file,
                       order->ca_file, order->password,    order->ca_text};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        secret_free(strings[i]);
    g_strfreev(order->lines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Order, order_clear)

static bool parse_options(int *argc, char ***argv, Order *order)
{
    /* Unlike strings, GLib passes file names on as they are, whatever the locale. */
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry options[] = {
        {"label", 0, 0, text, &order->label, "A name for the logs (default: the folder's)", "TEXT"},
        {"type", 0, 0, text, &order->type, "The kind of registry, such as SOAP", "TYPE"},
        {"url", 0, 0, text, &order->url, "The registry's address", "URL"},
        {"user-id", 0, 0, text, &order->user_id, "Your account at the registry", "ID"},
        {"password-file", 0, 0, text, &order->password_file,
         "Copy the password from here (-: standard input)", "FILE"},
        {"facility-id", 0, 0, text, &order->facility_id, "Your facility's code", "ID"},
        {"ca-file", 0, 0, text, &order->ca_file, "Copy the authority to trust from here", "FILE"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &order->lines, "Any other key; may be repeated",
         "'KEY: VALUE'"},
        {0},
    };
    return command_parse(argc, argv, options, details);
}

static bool copy_options(Form *form, const Order *order, GError **error)
{
    const char *const given[][2] = {
        {"Label", order->label},
        {"Type", order->type},
        {"URL", order->url},
        {"User Id", order->user_id},
        {"Facility Id", order->facility_id},
        {"CA File", order->ca_file ? CA_NAME : NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
        if (given[i][1] && !form_set(form, given[i][0], given[i][1], error))
            return false;
    for (char **line = order->lines; line && *line; line++)
        if (!form_set_line(form, *line, error))
            return false;
    return true;
}

static Secret *read_stream(FILE *stream, GError **error)
{
    g_autofree char *buffer = g_malloc(PLAIN_TEXT_LIMIT + 1);
    size_t length = fread(buffer, 1, PLAIN_TEXT_LIMIT + 1, stream);
    g_autoptr(GBytes) bytes = g_bytes_new_static(buffer, length);
    Secret *text = NULL;
    if (ferror(stream))
        fail_errno(error, "cannot be read");
    else if (length == 0 || length > PLAIN_TEXT_LIMIT)
        fail(error, "is %s; check that it is the right file", length ? "over 1 MB" : "empty");
    else
        text = plain_text_decode(bytes, error);
    explicit_bzero(buffer, length);
    return text;
}

/* It may be a pipe. Errors leave out the path, in case a password was typed in its place. */
static Secret *read_named(const char *option, const char *path, GError **error)
{
    FILE *stream = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    if (!stream) {
        fail_errno(error, "the file given with %s cannot be opened", option);
        return NULL;
    }
    Secret *text = read_stream(stream, error);
    g_prefix_error(error, "the file given with %s ", option);
    if (stream != stdin)
        (void)fclose(stream);
    return text;
}

static bool read_files(Order *order, GError **error)
{
    if (order->ca_file && !(order->ca_text = read_named("--ca-file", order->ca_file, error)))
        return false;
    if (!order->password_file || (g_str_equal(order->password_file, "-") && isatty(STDIN_FILENO)))
        return true;
    Secret *text = order->password = read_named("--password-file", order->password_file, error);
    if (!text)
        return false;
    char *end = text + strcspn(text, "\r\n");
    if (end == text || end[strspn(end, "\r\n")] != '\0')
        return fail(error, "the file given with --password-file must hold one line: the password");
    *end = '\0';
    return true;
}

static bool ask_for_the_rest(Form *form, Order *order, const char *label, GError **error)
{
    bool lacks_type = !form_get(form, "Type");
    bool lacks_url = !form_has(form, "URL");
    bool in_full = lacks_type || lacks_url;
    bool has_user = span_of(form_get(form, "User Id")).length > 0;
    bool lacks_password = !order->password && !form_has(form, "Password") &&
                          (has_user || order->password_file || (in_full && isatty(STDIN_FILENO)));
    if ((in_full || lacks_password) && !isatty(STDIN_FILENO))
        return fail(error, "there is no terminal to ask on, so give:%s%s%s",
                    lacks_type ? " --type" : "", lacks_url ? " --url" : "",
                    lacks_password ? " --password-file" : "");
    if (in_full && !interview_for_keys(form, label, error))
        return false;
    return !lacks_password || (order->password = interview_for_password(error));
}

/* A line of the config loses the blanks at its ends; a file does not. */
static bool needs_own_file(const char *password)
{
    return password && plain_text_trim(span_of(password)).length != strlen(password);
}

static bool complete(Form *form, Order *order, const Site *site, GError **error)
{
    g_autofree char *label = g_path_get_basename(site_path(site));
    if (!read_files(order, error) || !ask_for_the_rest(form, order, label, error))
        return false;
    if (!form_get(form, "Label") && !form_set(form, "Label", label, error))
        return false;
    if (needs_own_file(order->password))
        return form_set(form, "Password File", PASSWORD_NAME, error);
    return !order->password || form_set(form, "Password", order->password, error);
}

/* The config comes last, since a running smm takes up the folder as soon as it is there. */
static bool add_files(Site *site, const Form *form, const Order *order, GError **error)
{
    if (order->ca_text && !site_add_file(site, CA_NAME, order->ca_text, error))
        return false;
    if (needs_own_file(order->password) &&
        !site_add_file(site, PASSWORD_NAME, order->password, error))
        return false;
    g_autoptr(Secret) text = form_text(form);
    return site_add_file(site, SETTINGS_NAME, text, error);
}

static bool is_sound(const Site *site)
{
    g_autoptr(Settings) settings = settings_load(site_path(site));
    g_autoptr(GPtrArray) obstacles = check_folder(site_path(site));
    /* Without their line numbers, since the file is about to go. */
    for (unsigned i = 0; i < settings->faults->len; i++)
        log_to_stderr("%s", strchr(settings->faults->pdata[i], ' ') + 1);
    command_complain_of_each(obstacles);
    if (settings->faults->len > 0 || obstacles->len > 0)
        return false;
    for (unsigned i = 0; i < settings->warnings->len; i++)
        log_to_stderr("%s/%s", site_path(site), (const char *)settings->warnings->pdata[i]);
    return true;
}

static void say_what_next(const Site *site, const char *requests)
{
    g_autofree char *path = text_printable(site_path(site));
    bool plain = g_regex_match_simple("^[\\w/.-]+$", path, 0, 0);
    g_autofree char *word = plain ? g_strdup(path) : g_shell_quote(path);
    printf("Made %s/" SETTINGS_NAME ". Next:\n"
           "  1. Try the registry:  smm check --connect %s\n"
           "  2. Put HL7 files in:  %s/%s/\n"
           "  3. Send them:         smm run --once %s\n",
           path, word, word, requests, word);
}

int command_init(int argc, char **argv)
{
    g_auto(Order) order = {0};
    if (!parse_options(&argc, &argv, &order))
        return EX_USAGE;
    if (argc != 2 || argv[1][0] == '\0')
        return command_misused(argv[0], "name one folder to make");

    g_autoptr(GError) error = NULL;
    g_autoptr(Form) form = form_new();
    if (!copy_options(form, &order, &error))
        return command_misused(argv[0], "%s", error->message);
    g_autoptr(Site) site = site_new(argv[1], &error);
    if (!site)
        return command_fail(EX_CANTCREAT, error);
    if (!complete(form, &order, site, &error))
        return command_misused(argv[0], "%s", error->message);

    const char *requests = site_make_folders(site, &error);
    if (!requests || !add_files(site, form, &order, &error))
        return command_fail(EX_CANTCREAT, error);
    if (!is_sound(site)) {
        log_to_stderr("nothing was made");
        return EX_CONFIG;
    }
    site_keep(site);
    say_what_next(site, requests);
    return EX_OK;
}
