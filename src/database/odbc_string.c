#include "database/odbc_string.h"

#include "database/odbc.h"
#include "util/clock.h"

#include <stdlib.h>
#include <sys/stat.h>

static const Dialect *const dialects[] = {&postgresql_dialect, &sqlite_dialect};

typedef struct {
    Span name;
    Span value; /* with its braces, in which }} stands for } */
} Attribute;

static bool next_attribute(const char **rest, Attribute *attribute)
{
    const char *name = *rest + strspn(*rest, "; \t");
    const char *equals = name + strcspn(name, "=;");
    *rest = name;
    if (*equals != '=')
        return false;
    const char *end = equals + 1 + strspn(equals + 1, " \t");
    if (*end == '{')
        while (*end && (*end != '}' || *++end == '}'))
            end++;
    end += strcspn(end, ";");
    attribute->name = span_trim((Span){name, (size_t)(equals - name)});
    attribute->value = span_trim((Span){equals + 1, (size_t)(end - equals - 1)});
    *rest = end;
    return true;
}

/* Without braces; NULL if it is not there. */
static char *value_of(const char *connection, Span name)
{
    for (Attribute at; next_attribute(&connection, &at);) {
        if (at.name.length != name.length ||
            g_ascii_strncasecmp(at.name.data, name.data, name.length) != 0)
            continue;
        bool braced = at.value.length > 1 && at.value.data[0] == '{';
        return span_dup(braced ? (Span){at.value.data + 1, at.value.length - 2} : at.value);
    }
    return NULL;
}

/* From the string itself, or else from its data source; empty if neither has it. */
static char *setting_of(const char *connection, const char *name)
{
    char *value = value_of(connection, span_of(name));
    g_autofree char *source = value_of(connection, span_of("DSN"));
    return value ? value : odbc_look_up("odbc.ini", source ? source : "", name);
}

const Dialect *odbc_string_dialect(const char *connection, GError **error)
{
    if (!odbc_is_built_in(error))
        return NULL;
    const char *rest = connection;
    for (Attribute attribute; next_attribute(&rest, &attribute);)
        continue;
    g_autofree char *driver = setting_of(connection, "Driver");
    if (*rest || !*driver) {
        fail(error,
             "must be an ODBC connection string that names a driver, or a DSN from odbc.ini, "
             "such as \"Driver=SQLite3;Database=ship.db\"");
        return NULL;
    }
    g_autofree char *library = odbc_look_up("odbcinst.ini", driver, "Driver");
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        for (const char *const *part = dialects[i]->drivers; *part; part++)
            if (strcasestr(*library ? library : driver, *part))
                return dialects[i];
    fail(error, "names a driver that smm does not know; use \"Driver=PostgreSQL Unicode\" or "
                "\"Driver=SQLite3\"");
    return NULL;
}

/* Drivers differ in whether the first or the last of two counts, so each is given once. */
static void add_missing(GString *whole, const char *attributes)
{
    for (Attribute at; next_attribute(&attributes, &at);) {
        g_autofree char *earlier = value_of(whole->str, at.name);
        if (!earlier)
            g_string_append_printf(whole, "%.*s=%.*s;", SPAN_ARGUMENTS(at.name),
                                   SPAN_ARGUMENTS(at.value));
    }
}

static char *path_of(const char *connection, const char *folder)
{
    g_autofree char *name = setting_of(connection, "Database");
    return g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

/* With this machine's name, since a path or "localhost" means another place on another. */
char *db_place(const char *connection, const char *folder)
{
    static const char *const names[] = {"Server", "Servername", "Port", "Database", "Uid"};
    const Dialect *dialect = odbc_string_dialect(connection, NULL);
    GString *place = g_string_new(g_get_host_name());
    if (dialect && dialect->is_file) {
        g_autofree char *path = path_of(connection, folder), *real = realpath(path, NULL);
        g_string_append(place, real ? real : path);
        return g_string_free(place, false);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *value = setting_of(connection, names[i]);
        g_string_append_printf(place, ";%s", value);
    }
    return g_string_free(place, false);
}

static bool add_file(GString *whole, const DbOptions *options, int64_t lock_wait, GError **error)
{
    g_autofree char *path = path_of(options->connection, options->folder);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return db_fail(error, VERDICT_SETUP_PROBLEM,
                       "the database's file is not there; check Database= in the connection "
                       "string, where a relative path starts at the connection's folder");
    if (strchr(path, ';') || strlen(path) > 500)
        return db_fail(error, VERDICT_SETUP_PROBLEM,
                       "the driver cannot open a path with a semicolon, or of over 500 bytes; move "
                       "the database");
    /* The driver waits twice. */
    g_string_append_printf(whole, "Database=%s;Timeout=%" G_GINT64_FORMAT ";", path,
                           lock_wait / 2 / MILLISECOND + 1);
    return true;
}

static bool is_loopback(const char *connection)
{
    g_autofree char *server = value_of(connection, span_of("Server"));
    if (!server)
        server = setting_of(connection, "Servername");
    if (g_hostname_is_ip_address(server))
        return g_str_has_prefix(server, "127.") || g_str_equal(server, "::1");
    return g_ascii_strcasecmp(server, "localhost") == 0;
}

/* The driver uses no TLS unless told to, nor with a mode that it does not know, such as "Require".
 * With no Server, libpq may get one elsewhere; on a Unix socket it ignores the mode. */
static bool add_tls_mode(GString *whole, const char *connection, GError **error)
{
    static const char *const modes[] = {"disable",   "allow",       "prefer", "require",
                                        "verify-ca", "verify-full", NULL};
    g_autofree char *given = setting_of(connection, "SSLmode");
    const char *usual = is_loopback(connection) ? "disable" : "verify-full";
    g_autofree char *mode = g_ascii_strdown(*given ? given : usual, -1);
    g_string_append_printf(whole, "SSLmode=%s;", mode);
    return g_strv_contains(modes, mode) ||
           db_fail(error, VERDICT_SETUP_PROBLEM,
                   "SSLmode must be verify-full, verify-ca, require, prefer, allow or disable");
}

char *odbc_string_complete(const DbOptions *options, const Dialect *dialect, int64_t lock_wait,
                           GError **error)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    if (dialect->is_file ? !add_file(whole, options, lock_wait, error)
                         : !add_tls_mode(whole, options->connection, error))
        return NULL;
    add_missing(whole, dialect->forced);
    add_missing(whole, options->connection);
    add_missing(whole, dialect->defaults);
    return g_strdup(whole->str);
}
