#include "config/ini_keys.h"

#include "config/inputs.h"
#include "config/values.h"
#include "transport/line.h"
#include "transport/mail_head.h"
#include "util/clock.h"

#define SHORTEST_PERIOD (100 * MILLISECOND)
#define MOST_MESSAGES INT64_C(1000000000)

typedef struct {
    const char *text;
    const char *folder;
} Typed;

typedef struct {
    bool (*read)(Typed typed, void *field, GError **error);
    enum {
        PLAIN,
        STRING,
        LIST
    } storage;
} Kind;

const char *condition_name(size_t condition)
{
    static const char *const names[CONDITION_COUNT + 1] = {
        [CONDITION_SETUP_PROBLEM] = "setup-problem", [CONDITION_OUTAGE] = "outage",
        [CONDITION_LOW_DISK] = "low-disk",           [CONDITION_BACKLOG] = "backlog",
        [CONDITION_REJECTIONS] = "rejections",       [CONDITION_SILENCE] = "silence",
        [CONDITION_HELD_FILE] = "held-file",         [CONDITION_CERTIFICATE] = "certificate",
        [CONDITION_UNCLEAN_START] = "unclean-start",
    };
    return names[condition];
}

static bool read_text(Typed typed, void *field, G_GNUC_UNUSED GError **error)
{
    *(char **)field = g_strdup(typed.text);
    return true;
}

static bool read_texts(Typed typed, void *field, G_GNUC_UNUSED GError **error)
{
    *(char ***)field = value_list(span_of(typed.text));
    return true;
}

static bool read_file(Typed typed, void *field, G_GNUC_UNUSED GError **error)
{
    *(char **)field = inputs_full_path(typed.folder, typed.text);
    return true;
}

static bool read_folders(Typed typed, void *field, G_GNUC_UNUSED GError **error)
{
    char **names = *(char ***)field = value_list(span_of(typed.text));
    for (; *names; names++) {
        g_autofree char *path = inputs_full_path(typed.folder, *names);
        g_free(*names);
        /* Only the kernel knows where .. leads after a symlink. */
        *names = strstr(path, "..") ? realpath(path, NULL) : NULL;
        if (!*names)
            *names = g_canonicalize_filename(path, NULL);
    }
    return true;
}

static bool read_address(Typed typed, void *field, GError **error)
{
    return mail_is_address(typed.text)
               ? read_text(typed, field, error)
               : fail(error, "must be a bare address, such as smm@example.org");
}

static bool read_addresses(Typed typed, void *field, GError **error)
{
    for (char **address = *(char ***)field = value_list(span_of(typed.text)); *address; address++)
        if (!mail_is_address(*address))
            return fail(error, "must be bare addresses with commas between, such as "
                               "it@example.org, nurse@example.org");
    return true;
}

static bool read_mail_server(Typed typed, void *field, GError **error)
{
    static const char *const schemes[] = {"smtp", "smtps", NULL};
    const char *scheme = strstr(typed.text, "://")              ? ""
                         : g_str_has_suffix(typed.text, ":465") ? "smtps://"
                                                                : "smtp://";
    const char *url = *(char **)field = g_strconcat(scheme, typed.text, NULL);
    return (line_is_address(url, schemes) && !strchr(url, '@')) ||
           fail(error, "must be a host and its port, such as mail.example.org:587");
}

static bool read_web_address(Typed typed, void *field, GError **error)
{
    static const char *const schemes[] = {"http", "https", NULL};
    return line_is_address(typed.text, schemes)
               ? read_text(typed, field, error)
               : fail(error, "must start with https:// or http://, and hold no spaces");
}

static bool read_duration(Typed typed, void *field, GError **error)
{
    return value_duration(span_of(typed.text), field, error);
}

static bool read_period(Typed typed, void *field, GError **error)
{
    return read_duration(typed, field, error) &&
           (*(int64_t *)field >= SHORTEST_PERIOD || fail(error, "must be 100ms or more"));
}

static bool read_size(Typed typed, void *field, GError **error)
{
    return value_size(span_of(typed.text), field, error);
}

static bool read_count(Typed typed, void *field, GError **error)
{
    return value_count(span_of(typed.text), MOST_MESSAGES, field, error);
}

static bool read_yes_no(Typed typed, void *field, GError **error)
{
    return value_yes_no(span_of(typed.text), field, error);
}

static bool read_conditions(Typed typed, void *field, GError **error)
{
    g_auto(GStrv) names = value_list(span_of(typed.text));
    for (char **name = names; *name; name++) {
        size_t condition;
        if (!value_choice(span_of(*name), condition_name, &condition, error))
            return false;
        *(unsigned *)field |= 1U << condition;
    }
    return true;
}

#define WEB(name) "web", #name, offsetof(Ini, web.name)
#define ALERTS(name) "alerts", #name, offsetof(Ini, alerts.name)

static const struct {
    const char *section;
    const char *name;
    size_t offset;
    Kind kind;
    const char *fallback;
} keys[] = {
    {"smm", "roots", offsetof(Ini, roots), {read_folders, LIST}, ""},
    {WEB(listen), {read_text, STRING}, NULL},
    {WEB(token_file), {read_file, STRING}, NULL},
    {WEB(certificate), {read_file, STRING}, NULL},
    {WEB(key), {read_file, STRING}, NULL},
    {WEB(hosts), {read_texts, LIST}, ""},
    {ALERTS(mail_to), {read_addresses, LIST}, ""},
    {ALERTS(mail_from), {read_address, STRING}, NULL},
    {ALERTS(mail_server), {read_mail_server, STRING}, NULL},
    {ALERTS(mail_user), {read_text, STRING}, NULL},
    {ALERTS(mail_password_file), {read_file, STRING}, NULL},
    {ALERTS(mail_ca_file), {read_file, STRING}, NULL},
    {ALERTS(attach_log), {read_yes_no, PLAIN}, "no"},
    {ALERTS(webhook), {read_web_address, STRING}, NULL},
    {ALERTS(webhook_ca_file), {read_file, STRING}, NULL},
    {ALERTS(webhook_proxy), {read_web_address, STRING}, NULL},
    {ALERTS(command), {read_text, STRING}, NULL},
    {ALERTS(interval), {read_period, PLAIN}, "30s"},
    {ALERTS(timeout), {read_period, PLAIN}, "30s"},
    {"alerts", "ignore", offsetof(Ini, alerts.ignored), {read_conditions, PLAIN}, ""},
    {ALERTS(outage_after), {read_duration, PLAIN}, "15m"},
    {ALERTS(rejections), {read_count, PLAIN}, "1"},
    {ALERTS(rejections_end_after), {read_period, PLAIN}, "4h"},
    {ALERTS(backlog_age), {read_period, PLAIN}, "1d"},
    {ALERTS(backlog_size), {read_count, PLAIN}, "10000"},
    {ALERTS(silence_after), {read_period, PLAIN}, NULL},
    {ALERTS(silence_folders), {read_folders, LIST}, ""},
    {ALERTS(held_after), {read_duration, PLAIN}, "1h"},
    {ALERTS(low_disk), {read_size, PLAIN}, NULL},
};

G_STATIC_ASSERT(G_N_ELEMENTS(keys) == INI_KEY_COUNT);

const char *ini_key_section(size_t key)
{
    return key < INI_KEY_COUNT ? keys[key].section : NULL;
}

const char *ini_key_name(size_t key)
{
    return key < INI_KEY_COUNT ? keys[key].name : NULL;
}

bool ini_key_set(Ini *ini, size_t key, const char *text, const char *folder, GError **error)
{
    Typed typed = {*text ? text : keys[key].fallback, folder};
    return !typed.text || keys[key].kind.read(typed, (char *)ini + keys[key].offset, error);
}

void ini_key_clear(Ini *ini, size_t key)
{
    void *field = (char *)ini + keys[key].offset;
    if (keys[key].kind.storage == STRING)
        g_free(*(char **)field);
    else if (keys[key].kind.storage == LIST)
        g_strfreev(*(char ***)field);
}

bool ini_keys_agree(const Ini *ini, bool exposed, GError **error)
{
    const AlertSettings *alerts = &ini->alerts;
    if (!alerts->mail_to[0] != !alerts->mail_server)
        return fail(error, "mail needs both mail_to and mail_server; add the one that is missing");
    if (!alerts->mail_user != !alerts->mail_password_file)
        return fail(error, "a login needs both mail_user and mail_password_file; add the one that "
                           "is missing");
    if (alerts->silence_folders[0] && !alerts->silence_after)
        return fail(error, "silence_folders needs silence_after, such as silence_after = 3d");
    if (exposed && (alerts->command || alerts->mail_password_file))
        return fail(error, "others can change this file, so it may not set command or "
                           "mail_password_file; give it to root or smm's user, with mode 0640");
    return true;
}
