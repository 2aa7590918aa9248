#include "util/header.h"

#include "util/text.h"

/* Returns where the value ends. */
static const char *read_value(const char *at, GString *value)
{
    bool quoted = false;
    for (; *at && (quoted || *at != ';'); at++) {
        if (*at == '"')
            quoted = !quoted;
        else
            g_string_append_c(value, quoted && *at == '\\' && at[1] ? *++at : *at);
    }
    return at;
}

char *header_parameter(const char *header, const char *name)
{
    g_autoptr(GString) part = g_string_new(NULL);
    for (const char *at = header ? header : ""; *at; at += *at == ';') {
        at = read_value(at, g_string_truncate(part, 0));
        char *equals = strchr(part->str, '=');
        if (!equals)
            continue;
        *equals = '\0';
        if (g_ascii_strcasecmp(g_strstrip(part->str), name) == 0 && *g_strstrip(equals + 1))
            return g_strdup(equals + 1);
    }
    return NULL;
}
