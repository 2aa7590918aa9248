#include "util/error.h"

#include <errno.h>

static GQuark domain(void)
{
    return g_quark_from_static_string("smm");
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(domain(), 0, format, arguments));
    va_end(arguments);
    return false;
}

static const char *advice_for(int code)
{
    if (code == EACCES)
        return "; check the owner and mode, and which user runs smm";
    return code == EROFS ? "; check the mount, and under systemd the unit's ReadWritePaths" : "";
}

bool fail_errno(GError **error, const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *action = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, domain(), code, "%s: %s%s", action, g_strerror(code), advice_for(code));
    errno = code;
    return false;
}

bool fail_with_code(GError **error, int code, const char *sentence)
{
    g_set_error_literal(error, domain(), code, sentence);
    return false;
}

bool fail_for_want_of_a_thread(GError **error)
{
    return fail_with_code(error, EAGAIN, "cannot start a thread; raise the limit on processes");
}
