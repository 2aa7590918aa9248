#include "cli/check_ports.h"

#include "cli/check_connection.h"
#include "listen/port.h"

/* The kernel refuses to bind a host that is covered by another socket's wildcard. */
static bool covers(Host wildcard, Host host)
{
    return IN6_IS_ADDR_UNSPECIFIED(&wildcard) ||
           (IN6_IS_ADDR_V4MAPPED(&wildcard) && IN6_IS_ADDR_V4MAPPED(&host) &&
            wildcard.s6_addr32[3] == INADDR_ANY);
}

/* A Type that is called speaks the protocol of the Source that has its name. */
static const char *protocol_of(const Settings *settings)
{
    const SourceOptions *options = &settings->receiving;
    return options->line->called_at ? options->line->transport->name : options->source->name;
}

static bool get_along(const Settings *first, const Settings *second, GError **error)
{
    const Access *one = settings_port(first), *other = settings_port(second);
    Address ours, theirs;
    if (!address_parse(one->address, &ours, NULL) ||
        !address_parse(other->address, &theirs, NULL) || ours.port != theirs.port)
        return true;
    if (IN6_ARE_ADDR_EQUAL(&ours.host, &theirs.host))
        return g_str_equal(protocol_of(first), protocol_of(second))
                   ? port_can_share(one, other, error)
                   : fail(error, "another folder listens on %s for %s; choose another port",
                          one->address, protocol_of(second));
    return !(covers(ours.host, theirs.host) || covers(theirs.host, ours.host)) ||
           fail(error,
                "another folder listens on %s, which overlaps %s; give both the same Listen, or "
                "choose another port",
                other->address, one->address);
}

static bool check_against_earlier(const GPtrArray *listeners, unsigned index, GString *report)
{
    const Settings *one = listeners->pdata[index];
    for (unsigned i = 0; i < index; i++) {
        const Settings *other = listeners->pdata[i];
        g_autoptr(GError) error = NULL;
        if (get_along(one, other, &error))
            continue;
        check_say(report, "%s: %s (the other is %s)", one->receiving.line->folder, error->message,
                  other->receiving.line->folder);
        return false;
    }
    return true;
}

bool check_ports(const GPtrArray *listeners, GString *report)
{
    bool well = true;
    for (unsigned i = 0; i < listeners->len; i++)
        well &= check_against_earlier(listeners, i, report);
    return well;
}
