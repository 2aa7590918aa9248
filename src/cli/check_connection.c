#include "cli/check_connection.h"

#include "cli/check_folder.h"
#include "config/settings.h"
#include "config/values.h"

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

static char *describe(const Destination *destination)
{
    g_autofree char *url = value_shown_url(destination->url);
    return g_strdup_printf("%s (%s, %s)", destination->label, destination->transport->name, url);
}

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

static bool try_destinations(GString *report, const char *path, const Settings *settings, bool well)
{
    bool reached = true;
    const SourceOptions *from = &settings->receiving;
    if (from->source && from->source->contact && !*from->access.address) {
        g_autofree char *url = value_shown_url(from->url);
        g_autofree char *which = g_strdup_printf("the source (%s, %s)", from->source->name, url);
        reached = report_contact(report, path, which, from->source->contact(from), well);
    }
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        const Destination *to = settings->destinations->pdata[i];
        g_autofree char *which = describe(to);
        reached &= report_contact(report, path, which, contact_destination(to), well);
    }
    return reached;
}

static void report_well(GString *report, const char *path, const Settings *settings)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < settings->destinations->len; i++) {
        g_autofree char *which = describe(settings->destinations->pdata[i]);
        g_string_append_printf(list, "%s%s", i > 0 ? "; " : "", which);
    }
    check_say(report, "%s: ok: %s", path, list->str);
}

bool check_connection(const char *path, bool connect, GString *report)
{
    g_autoptr(Settings) settings = settings_load(path);
    report_findings(report, path, settings);
    g_autoptr(GPtrArray) obstacles = check_folder(path);
    for (unsigned i = 0; i < obstacles->len; i++)
        check_say(report, "%s", (const char *)obstacles->pdata[i]);
    if (settings->faults->len > 0)
        return false;

    bool well = settings->unknown_keys->len == 0 && obstacles->len == 0;
    if (connect)
        return try_destinations(report, path, settings, well) && well;
    if (well)
        report_well(report, path, settings);
    return well;
}
