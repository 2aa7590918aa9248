/* A self-signed certificate made on the spot. Its key exists only in memory. */
#pragma once

#include "util/error.h"

#include <openssl/x509.h>

typedef struct {
    X509 *x509;
    EVP_PKEY *key;
    char *pem; /* the public part, for a client's `CA File` */
} Certificate;

/* Good for a server at the numeric `address`, for a day. */
Certificate *certificate_new(const char *name, const char *address, GError **error);
void certificate_free(Certificate *certificate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Certificate, certificate_free)
