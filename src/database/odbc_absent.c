/* A build without unixODBC. Its check lets no config through, so the rest is never called. */
#include "database/odbc.h"

#define UNUSED G_GNUC_UNUSED

bool odbc_is_built_in(GError **error)
{
    return fail(error, "needs unixODBC, and this smm was built without it; install unixodbc-dev, "
                       "and build it again");
}

char *odbc_look_up(UNUSED const char *file, UNUSED const char *section,
                   UNUSED const char *attribute)
{
    g_assert_not_reached();
}

Odbc *odbc_connect(UNUSED const char *connection, UNUSED int64_t timeout, UNUSED bool typed,
                   UNUSED Diagnosis *why)
{
    g_assert_not_reached();
}

void odbc_close(UNUSED Odbc *odbc)
{
}

bool odbc_run(UNUSED Odbc *odbc, UNUSED Sql sql, UNUSED Page *page, UNUSED Diagnosis *why)
{
    g_assert_not_reached();
}

bool odbc_stream(UNUSED Odbc *odbc, UNUSED const char *text, UNUSED size_t bytes, UNUSED Page *page,
                 UNUSED Diagnosis *why)
{
    g_assert_not_reached();
}

void odbc_end_stream(UNUSED Odbc *odbc)
{
}
