#include "cli/check_connection.h"

#include "cli/check_folder.h"
#include "config/outline.h"
#include "config/values.h"
#include "report/glance.h"
#include "source/sql/position.h"
#include "transport/line.h"
#include "transport/mllp.h"

#define EXPOSED                                                                                    \
    "has no TLS, so the password crosses the network as plain text; use https:// or amqps:// if "  \
    "the server offers it (warning)"

static const char *const step_names[] = {
    [STEP_NAME] = "name",
    [STEP_CONNECT] = "connect",
    [STEP_CERTIFICATE] = "certificate",
    [STEP_CREDENTIALS] = "credentials",
    [STEP_REPLY] = "reply",
};

void check_say(GString *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    text_append_printable(report, span_of(line));
    g_string_append_c(report, '\n');
}

static void report_findings(GString *report, const char *path, const Settings *settings)
{
    for (unsigned i = 0; i < settings->faults->len; i++)
        check_say(report, "%s/%s", path, (const char *)settings->faults->pdata[i]);
    for (unsigned i = 0; i < settings->warnings->len; i++) {
        const char *warning = settings->warnings->pdata[i];
        bool fails =
            g_ptr_array_find_with_equal_func(settings->unknown_keys, warning, g_str_equal, NULL);
        check_say(report, "%s/%s%s", path, warning, fails ? "" : " (warning)");
    }
}

/* `urls` may be a list, as a broker's is. */
static bool exposes_password(const char *urls, bool has_password)
{
    g_auto(GStrv) list = g_strsplit_set(urls, ", \t", -1);
    for (char **url = list; *url; url++) {
        g_autofree char *login = NULL;
        g_uri_split(*url, G_URI_FLAGS_PARSE_RELAXED, NULL, &login, NULL, NULL, NULL, NULL, NULL,
                    NULL);
        if ((has_password || (login && strchr(login, ':'))) &&
            line_is_address(*url, (const char *[]){"http", "amqp", NULL}) &&
            !line_stays_on_this_machine(*url))
            return true;
    }
    return false;
}

/* No fault, since the Java SMM allows it, and the network may be a private one. */
static void warn_of_exposure(GString *report, const char *path, const Settings *settings)
{
    const SourceOptions *source = &settings->receiving;
    if (exposes_password(source->url, *source->access.password))
        check_say(report, "%s: Source URL " EXPOSED, path);
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        const Destination *to = settings->destinations->pdata[i];
        /* MLLP is written as http:// too, but has no login. */
        if (to->transport != &mllp_transport && exposes_password(to->url, *to->password))
            check_say(report, "%s: the URL of %s " EXPOSED, path, to->label);
    }
}

static Contact contact_destination(const Destination *destination)
{
    static const atomic_bool never = false;
    const Transport *transport = destination->transport;
    const SessionOptions options = {.destination = destination, .cancelled = &never};
    Session *session = transport->open(&options);
    Contact contact = transport->contact(session);
    transport->close(session);
    return contact;
}

static char *describe_targets(const char *path)
{
    g_autoptr(GPtrArray) targets = glance_at_targets(path);
    GString *list = g_string_new(targets->len > 0 ? "to " : "to no folder");
    for (unsigned i = 0; i < targets->len; i++) {
        g_autofree char *name = g_path_get_basename(targets->pdata[i]);
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", name);
    }
    return g_string_free(list, false);
}

static char *describe(const Settings *settings, const Destination *to)
{
    if (settings_make_an_inbox(settings))
        return g_strdup_printf("%s (an inbox for %s)", to->label, settings->format->name);
    if (to->called_at)
        return g_strdup_printf("%s (%s, called on %s)", to->label, to->transport->name,
                               to->called_at->address);
    g_autofree char *where = settings->treatment.routes ? describe_targets(to->folder)
                             : *to->database            ? g_strdup(to->tables.tables)
                                                        : value_shown_url(to->url);
    return g_strdup_printf("%s (%s, %s)", to->label, to->transport->name, where);
}

/* Takes the contact. */
static bool report_contact(GString *report, const char *path, const char *which, Contact contact,
                           bool well)
{
    if (contact.passed)
        check_say(report, "%s: %s: %s: %s", path, well ? "ok" : "reached", which, contact.sentence);
    else
        check_say(report, "%s: failed at the %s step: %s: %s", path, step_names[contact.step],
                  which, contact.sentence);
    g_free(contact.sentence);
    return contact.passed;
}

/* A listener is not tried, as a running smm would hold its port. */
static bool try_source(GString *report, const char *path, const Settings *settings, bool well)
{
    const SourceOptions *options = &settings->receiving;
    g_autofree char *which = outline_source(settings);
    if (which && !*options->access.address)
        return report_contact(report, path, which, options->source->contact(options), well);
    if (which)
        check_say(report, "%s: not tried: %s", path, which);
    return true;
}

static bool try_both_ends(GString *report, const char *path, const Settings *settings, bool well)
{
    bool reached = try_source(report, path, settings, well);
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        const Destination *to = settings->destinations->pdata[i];
        g_autofree char *which = describe(settings, to);
        reached &= report_contact(report, path, which, contact_destination(to), well);
    }
    return reached;
}

static void report_well(GString *report, const char *path, const Settings *settings)
{
    g_autofree char *source = outline_source(settings);
    g_autoptr(GString) list = g_string_new(source);
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        g_autofree char *which = describe(settings, settings->destinations->pdata[i]);
        g_string_append_printf(list, "%s%s", list->len > 0 ? "; " : "", which);
    }
    check_say(report, "%s: ok: %s", path, list->str);
}

bool check_connection(const char *path, bool connect, GString *report)
{
    g_autoptr(Settings) settings = settings_load(path);
    return check_settings(path, settings, connect, report);
}

bool check_settings(const char *path, const Settings *settings, bool connect, GString *report)
{
    report_findings(report, path, settings);
    g_autoptr(GPtrArray) obstacles = check_folder(path);
    for (unsigned i = 0; i < obstacles->len; i++)
        check_say(report, "%s", (const char *)obstacles->pdata[i]);
    g_autoptr(GPtrArray) strays = g_ptr_array_new_with_free_func(g_free);
    check_for_strays(path, strays);
    for (unsigned i = 0; i < strays->len; i++)
        check_say(report, "%s (warning)", (const char *)strays->pdata[i]);
    if (settings->faults->len > 0)
        return false;

    warn_of_exposure(report, path, settings);
    g_autoptr(GPtrArray) changes = position_peek_at_warnings(&settings->receiving.sql, path);
    for (unsigned i = 0; i < changes->len; i++)
        check_say(report, "%s: %s (warning)", path, (const char *)changes->pdata[i]);

    bool well = settings->unknown_keys->len == 0 && obstacles->len == 0;
    if (connect)
        return try_both_ends(report, path, settings, well) && well;
    if (well)
        report_well(report, path, settings);
    return well;
}
