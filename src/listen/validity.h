/* When a certificate is good, be it a client's or a server's. */
#pragma once

#include <openssl/x509.h>
#include <stdbool.h>
#include <stdint.h>

/* On the real-time clock. */
typedef struct {
    int64_t from;
    int64_t until;
} Validity;

bool validity_read(const X509 *certificate, Validity *validity);

/* NULL, or a sentence if it ends within 30 days, has ended or has not begun. `whose` is "client" or
 * "server". */
char *validity_warning(Validity validity, const char *whose);
