#include "listen/certificate.h"

#include "util/clock.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

static bool add_extension(X509 *x509, int nid, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);
    bool added = extension && X509_add_ext(x509, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool describe(X509 *x509, const char *name, const char *address)
{
    g_autofree char *alternative_name = g_strconcat("IP:", address, NULL);
    X509_NAME *subject = X509_get_subject_name(x509);
    return X509_set_version(x509, X509_VERSION_3) &&
           ASN1_INTEGER_set_int64(X509_get_serialNumber(x509), g_get_real_time()) &&
           X509_gmtime_adj(X509_getm_notBefore(x509), -HOUR / SECOND) &&
           X509_gmtime_adj(X509_getm_notAfter(x509), DAY / SECOND) &&
           X509_NAME_add_entry_by_NID(subject, NID_commonName, MBSTRING_UTF8,
                                      (const unsigned char *)name, -1, -1, 0) &&
           X509_set_issuer_name(x509, subject) &&
           add_extension(x509, NID_subject_alt_name, alternative_name) &&
           add_extension(x509, NID_basic_constraints, "critical,CA:FALSE") &&
           add_extension(x509, NID_ext_key_usage, "serverAuth");
}

static char *pem_of(X509 *x509)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *pem = NULL;
    if (memory && PEM_write_bio_X509(memory, x509)) {
        char *text = NULL;
        long length = BIO_get_mem_data(memory, &text);
        pem = g_strndup(text, (size_t)length);
    }
    BIO_free(memory);
    return pem;
}

Certificate *certificate_new(const char *name, const char *address, GError **error)
{
    g_autoptr(Certificate) made = g_new0(Certificate, 1);
    made->key = EVP_EC_gen("P-256");
    made->x509 = X509_new();
    if (made->key && made->x509 && describe(made->x509, name, address) &&
        X509_set_pubkey(made->x509, made->key) && X509_sign(made->x509, made->key, EVP_sha256()))
        made->pem = pem_of(made->x509);
    if (!made->pem) {
        fail(error, "cannot make a certificate: %s", ERR_reason_error_string(ERR_get_error()));
        return NULL;
    }
    return g_steal_pointer(&made);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)

static bool load_chain(Certificate *certificate, const char *path, GError **error)
{
    g_autoptr(BIO) file = BIO_new_file(path, "re");
    if (!file)
        return fail_errno(error, "cannot read the certificate %s", path);
    certificate->x509 = PEM_read_bio_X509(file, NULL, NULL, NULL);
    certificate->chain = sk_X509_new_null();
    for (X509 *next; (next = PEM_read_bio_X509(file, NULL, NULL, NULL));)
        sk_X509_push(certificate->chain, next);
    return certificate->x509 || fail(error, "%s holds no certificate in PEM form", path);
}

static bool load_key(Certificate *certificate, const char *path, GError **error)
{
    g_autoptr(BIO) file = BIO_new_file(path, "re");
    if (!file)
        return fail_errno(error, "cannot read the key %s", path);
    /* Without a passphrase to try, OpenSSL would ask on the terminal. */
    certificate->key = PEM_read_bio_PrivateKey(file, NULL, NULL, (char[]){""});
    if (!certificate->key)
        return fail(error, "%s holds no private key in PEM form without a passphrase", path);
    return X509_check_private_key(certificate->x509, certificate->key) ||
           fail(error, "the key in %s does not belong to the certificate", path);
}

Certificate *certificate_load(const char *path, const char *key_path, GError **error)
{
    g_autoptr(Certificate) loaded = g_new0(Certificate, 1);
    bool complete = load_chain(loaded, path, error) && load_key(loaded, key_path, error);
    ERR_clear_error();
    return complete ? g_steal_pointer(&loaded) : NULL;
}

void certificate_free(Certificate *certificate)
{
    X509_free(certificate->x509);
    sk_X509_pop_free(certificate->chain, X509_free);
    EVP_PKEY_free(certificate->key);
    g_free(certificate->pem);
    g_free(certificate);
}
