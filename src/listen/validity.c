#include "listen/validity.h"

#include "util/clock.h"

#include <glib.h>

#define NOTICE (30 * DAY)

static bool read_time(const ASN1_TIME *field, int64_t *time)
{
    struct tm parts;
    if (!ASN1_TIME_to_tm(field, &parts))
        return false;
    *time = timegm(&parts) * SECOND;
    return true;
}

bool validity_read(const X509 *certificate, Validity *validity)
{
    return read_time(X509_get0_notBefore(certificate), &validity->from) &&
           read_time(X509_get0_notAfter(certificate), &validity->until);
}

char *validity_warning(Validity validity, const char *whose)
{
    int64_t now = g_get_real_time();
    if (now < validity.from)
        return g_strdup_printf("the %s certificate is not valid until %s; check this machine's "
                               "clock, or use the earlier certificate until then",
                               whose, clock_text(validity.from).text);
    if (validity.until - now > NOTICE)
        return NULL;
    return g_strdup_printf("the %s certificate %s at %s; get a new one and replace the file", whose,
                           now > validity.until ? "expired" : "expires",
                           clock_text(validity.until).text);
}
