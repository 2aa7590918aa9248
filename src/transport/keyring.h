/* The certificates and the key found in a file, and what the readers of such files share.
 * Errors are predicates, as in identity.h. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#include <openssl/x509.h>

typedef struct {
    const char *password; /* UTF-8; NULL for PKCS#12's "none", which differs from an empty one */
    GPtrArray *certificates;
    EVP_PKEY *key;
    uint64_t rounds; /* of password hashing, so far */
} Keyring;

Keyring keyring_new(const char *password);
void keyring_clear(Keyring *ring);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Keyring, keyring_clear)

/* Each reader adds what its kind of file holds. */
bool jks_read(Keyring *ring, Span store, GError **error);
bool pkcs12_read(Keyring *ring, Span store, GError **error);
bool pem_read_certificates(Keyring *ring, Span text, GError **error);
bool pem_read_key(Keyring *ring, Span text, GError **error);

/* These take what they are given. NULL stands for one that could not be decoded. */
bool keyring_add_certificate(Keyring *ring, X509 *certificate, GError **error);
bool keyring_add_key(Keyring *ring, EVP_PKEY *key, GError **error);

/* From an EncryptedPrivateKeyInfo of PKCS#8. */
bool keyring_add_encrypted_key(Keyring *ring, const X509_SIG *encrypted, GError **error);

/* Returns a new `type`, or NULL. */
void *keyring_decrypt(Keyring *ring, const X509_ALGOR *scheme, const ASN1_OCTET_STRING *data,
                      const ASN1_ITEM *type, GError **error);

/* Call before hashing the password. Fails once a file has asked for too much of that. */
bool keyring_spend(Keyring *ring, uint64_t rounds, GError **error);

/* A count beyond the type's range, or below zero, gives the largest. */
uint64_t keyring_count(const ASN1_INTEGER *count);

bool fail_damaged(GError **error);
bool fail_store_password(GError **error);
bool fail_key_password(GError **error);

/* NULL if the bytes do not decode. */
X509 *certificate_from_der(Span der);
EVP_PKEY *key_from_der(Span der);
X509_SIG *encrypted_key_from_der(Span der);

/* What a memory BIO holds. */
Span span_of_memory(BIO *memory);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_SIG, X509_SIG_free)
