#include "transport/identity.h"

#include "listen/validity.h"
#include "transport/keyring.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

enum {
    LONGEST_CHAIN = 16
};

struct Identity {
    BIO *chain;
    BIO *key;
    Validity validity;
};

typedef STACK_OF(X509) Issuers;

static void issuers_free(Issuers *issuers)
{
    sk_X509_free(issuers);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Issuers, issuers_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static gboolean has_key(const void *certificate, const void *key)
{
    return X509_check_private_key(certificate, key) == 1;
}

static gboolean has_issued(const void *issuer, const void *subject)
{
    return X509_check_issued((X509 *)issuer, (X509 *)subject) == X509_V_OK;
}

static X509 *find(const Keyring *ring, GEqualFunc fits, const void *wanted)
{
    unsigned index = 0;
    bool found = g_ptr_array_find_with_equal_func(ring->certificates, wanted, fits, &index);
    return found ? ring->certificates->pdata[index] : NULL;
}

/* A file may hold its certificates in any order, and others besides. These stay the ring's. */
static Issuers *issuers_of(const Keyring *ring, X509 *certificate)
{
    Issuers *issuers = sk_X509_new_null();
    while (sk_X509_num(issuers) < LONGEST_CHAIN && !has_issued(certificate, certificate) &&
           (certificate = find(ring, has_issued, certificate)) &&
           sk_X509_find(issuers, certificate) < 0)
        if (!sk_X509_push(issuers, certificate))
            g_error("out of memory");
    return issuers;
}

/* Finds out now what would otherwise fail each handshake, such as a key that is too short. */
static bool check_usable(X509 *own, EVP_PKEY *key, Issuers *issuers, GError **error)
{
    ERR_clear_error();
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_client_method());
    if (context && SSL_CTX_use_cert_and_key(context, own, key, issuers, true) == 1)
        return true;
    const char *cause = ERR_reason_error_string(ERR_peek_last_error());
    return fail(error,
                "holds a certificate that this machine's OpenSSL will not use (%s); get one with "
                "an RSA key of 2048 bits or more, signed with SHA-256",
                cause ? cause : "no reason given");
}

static bool fill(Identity *identity, X509 *own, EVP_PKEY *key, const Issuers *issuers)
{
    identity->chain = BIO_new(BIO_s_mem());
    identity->key = BIO_new(BIO_s_secmem());
    bool filled = identity->chain && identity->key && validity_read(own, &identity->validity) &&
                  PEM_write_bio_PrivateKey(identity->key, key, NULL, NULL, 0, NULL, NULL) &&
                  PEM_write_bio_X509(identity->chain, own);
    for (int i = 0; filled && i < sk_X509_num(issuers); i++)
        filled = PEM_write_bio_X509(identity->chain, sk_X509_value(issuers, i));
    return filled;
}

static bool assemble(Identity *identity, const Keyring *ring, GError **error)
{
    X509 *own = find(ring, has_key, ring->key);
    if (!own)
        return fail(error, "holds no certificate that matches the private key; use the key that "
                           "the certificate was made for");
    g_autoptr(Issuers) issuers = issuers_of(ring, own);
    return check_usable(own, ring->key, issuers, error) &&
           (fill(identity, own, ring->key, issuers) || fail_damaged(error));
}

/* Leaves nothing in OpenSSL's error queue, where libcurl would take it for its own. */
static Identity *conclude(const Keyring *ring, bool read, GError **error)
{
    g_autoptr(Identity) identity = g_new0(Identity, 1);
    bool whole = read && assemble(identity, ring, error);
    ERR_clear_error();
    return whole ? g_steal_pointer(&identity) : NULL;
}

static bool read_any_store(Keyring *ring, Span store, GError **error)
{
    if (span_starts_with(store, "\xFE\xED\xFE\xED"))
        return jks_read(ring, store, error);
    if (span_starts_with(store, "\x30"))
        return pkcs12_read(ring, store, error);
    if (span_starts_with(store, "\xCE\xCE\xCE\xCE"))
        return fail(error, "is a JCEKS store, which smm does not read; convert it with keytool "
                           "-importkeystore -deststoretype PKCS12");
    if (store.length == 0)
        return fail(error, "is empty; copy it again from the original");
    if (memmem(store.data, store.length, "-----BEGIN ", strlen("-----BEGIN ")))
        return fail(error, "is PEM text, not a key store; give it another name, and set Client "
                           "Certificate to that");
    return fail(error, "is neither a JKS nor a PKCS#12 store; export the key and its certificate "
                       "as PKCS#12");
}

static bool read_store(Keyring *ring, Span store, GError **error)
{
    if (!read_any_store(ring, store, error))
        return false;
    if (ring->key)
        return true;
    fail(error, "holds no private key; use the store that the key was made in");
    if (error)
        (*error)->code = ENOKEY;
    return false;
}

Identity *identity_from_store(Span store, const char *password, GError **error)
{
    g_auto(Keyring) ring = keyring_new(password ? password : "");
    return conclude(&ring, read_store(&ring, store, error), error);
}

static bool read_key_file(Keyring *ring, Span key, GError **error)
{
    bool read = pem_read_key(ring, key, error) &&
                (ring->key || fail(error, "holds no private key in PEM form; it should be text "
                                          "with a line such as -----BEGIN PRIVATE KEY-----"));
    if (!read)
        g_prefix_error(error, "has a Client Key that ");
    return read;
}

static bool read_pem(Keyring *ring, Span certificates, Span key, GError **error)
{
    if (!pem_read_certificates(ring, certificates, error))
        return false;
    if (ring->certificates->len == 0)
        return fail(
            error,
            "holds no certificate in PEM form; it should be text with a line "
            "-----BEGIN CERTIFICATE-----, and a key store's name should end in .p12 or .jks");
    if (key.length > 0)
        return read_key_file(ring, key, error);
    return pem_read_key(ring, certificates, error) &&
           (ring->key || fail(error, "holds no private key; set Client Key to the key's PEM file"));
}

Identity *identity_from_pem(Span certificates, Span key, const char *password, GError **error)
{
    g_auto(Keyring) ring = keyring_new(password ? password : "");
    return conclude(&ring, read_pem(&ring, certificates, key, error), error);
}

void identity_free(Identity *identity)
{
    if (!identity)
        return;
    BIO_free(identity->chain);
    BIO_free(identity->key); /* which wipes it */
    g_free(identity);
}

char *identity_warning(const Identity *identity)
{
    return validity_warning(identity->validity, "client");
}

Span identity_chain(const Identity *identity)
{
    return span_of_memory(identity->chain);
}

Span identity_key(const Identity *identity)
{
    return span_of_memory(identity->key);
}
