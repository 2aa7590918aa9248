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

static STACK_OF(X509) * read_certificates(BIO *file)
{
    STACK_OF(X509) *all = sk_X509_new_null();
    for (X509 *next; (next = PEM_read_bio_X509(file, NULL, NULL, NULL));)
        sk_X509_push(all, next);
    bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    if (reached_end && sk_X509_num(all) > 0)
        return all;
    sk_X509_pop_free(all, X509_free);
    return NULL;
}

STACK_OF(X509) * certificates_parse(const char *text)
{
    g_autoptr(BIO) file = BIO_new_mem_buf(text, -1);
    return read_certificates(file);
}

static bool read_chain(Certificate *certificate, BIO *file, const char *name, GError **error)
{
    if (!file)
        return fail_errno(error, "cannot read the certificate %s", name);
    certificate->chain = read_certificates(file);
    certificate->x509 = sk_X509_shift(certificate->chain);
    return certificate->x509 ||
           fail(error, "%s holds no certificate in PEM form, or a damaged one", name);
}

static bool read_key(Certificate *certificate, BIO *file, const char *name, GError **error)
{
    if (!file)
        return fail_errno(error, "cannot read the key %s", name);
    /* Without a passphrase to try, OpenSSL would ask on the terminal. */
    certificate->key = PEM_read_bio_PrivateKey(file, NULL, NULL, (char[]){""});
    if (!certificate->key)
        return fail(error, "%s holds no private key in PEM form without a passphrase", name);
    return X509_check_private_key(certificate->x509, certificate->key) ||
           fail(error, "the key in %s does not belong to the certificate", name);
}

Certificate *certificate_load(const char *path, const char *key_path, GError **error)
{
    g_autoptr(Certificate) loaded = g_new0(Certificate, 1);
    g_autoptr(BIO) file = BIO_new_file(path, "re");
    bool has_chain = read_chain(loaded, file, path, error);
    g_autoptr(BIO) key_file = BIO_new_file(key_path, "re");
    bool complete = has_chain && read_key(loaded, key_file, key_path, error);
    ERR_clear_error();
    return complete ? g_steal_pointer(&loaded) : NULL;
}

Certificate *certificate_parse(const char *text, const char *name, const char *key_text,
                               const char *key_name, GError **error)
{
    g_autoptr(Certificate) parsed = g_new0(Certificate, 1);
    g_autoptr(BIO) file = BIO_new_mem_buf(text, -1);
    g_autoptr(BIO) key_file = BIO_new_mem_buf(key_text, -1);
    bool complete =
        read_chain(parsed, file, name, error) && read_key(parsed, key_file, key_name, error);
    ERR_clear_error();
    return complete ? g_steal_pointer(&parsed) : NULL;
}

SSL_CTX *certificate_serve(const Certificate *certificate, GError **error)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    if (!tls || !SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) ||
        !SSL_CTX_use_cert_and_key(tls, certificate->x509, certificate->key, certificate->chain,
                                  true)) {
        fail(error, "cannot use the server's certificate and key: %s",
             ERR_reason_error_string(ERR_get_error()));
        ERR_clear_error();
        SSL_CTX_free(tls);
        return NULL;
    }
    /* Many senders close without saying so in TLS; their protocol shows a cut message. */
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    /* Tickets resume sessions with no memory on this side. */
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    return tls;
}

void certificate_free(Certificate *certificate)
{
    X509_free(certificate->x509);
    sk_X509_pop_free(certificate->chain, X509_free);
    EVP_PKEY_free(certificate->key);
    g_free(certificate->pem);
    g_free(certificate);
}
