/* A server's certificate, with its key. */
#pragma once

#include "util/error.h"

#include <openssl/ssl.h>

typedef struct {
    X509 *x509;
    EVP_PKEY *key;
    STACK_OF(X509) * chain; /* of one that was loaded */
    char *pem;              /* of one that was made: the public part, for a client's `CA File` */
} Certificate;

/* From PEM files, which may be the same one. Intermediate certificates follow the server's. */
Certificate *certificate_load(const char *path, const char *key_path, GError **error);

/* The same from text. The names are for errors. */
Certificate *certificate_parse(const char *text, const char *name, const char *key_text,
                               const char *key_name, GError **error);

/* All the certificates in a PEM text. NULL if there is none, or one is damaged. */
STACK_OF(X509) * certificates_parse(const char *text);

/* Self-signed, for a server at the numeric `address`, for a day. Its key exists only in memory. */
Certificate *certificate_new(const char *name, const char *address, GError **error);
void certificate_free(Certificate *certificate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Certificate, certificate_free)

/* For a server that shows it, with TLS 1.2 or later. */
SSL_CTX *certificate_serve(const Certificate *certificate, GError **error);
