#include "config/outline.h"

#include "config/values.h"
#include "listen/validity.h"

char *outline_source(const Settings *settings)
{
    const SourceOptions *options = &settings->receiving;
    const Access *access = &options->access;
    if (!options->source)
        return NULL;
    if (*access->address)
        return g_strdup_printf("listens for %s on %s%s", options->source->name, access->address,
                               *access->certificate_path ? " with TLS" : "");
    g_autofree char *url = value_shown_url(options->url);
    return g_strdup_printf("polls for %s%s%s", options->source->name, *url ? " at " : "", url);
}

char *outline_way(const Settings *settings)
{
    g_autofree char *source = outline_source(settings);
    const char *end = settings->shown_url;
    if (settings_make_an_inbox(settings))
        end = "an inbox";
    else if (settings->treatment.routes)
        end = "routes to other folders";
    else if (*settings->calls.address)
        end = "waits to be called";
    return g_strconcat(source ? source : "", source && *end ? ", " : "", end, NULL);
}

char *outline_server_warning(const Settings *settings)
{
    const Certificate *certificate = settings_port(settings)->certificate;
    Validity validity;
    return certificate && validity_read(certificate->x509, &validity)
               ? validity_warning(validity, "server")
               : NULL;
}
