#include "transport/keyring.h"

#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <pthread.h>

/* For a whole file. Java allows as many for each part, and writes 10,000. */
#define MOST_ROUNDS UINT64_C(5000000)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PBEPARAM, PBEPARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PBE2PARAM, PBE2PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PBKDF2PARAM, PBKDF2PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SCRYPT_PARAMS, SCRYPT_PARAMS_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free)

#define UNPACK(type, algorithm)                                                                    \
    ASN1_TYPE_unpack_sequence(ASN1_ITEM_rptr(type), (algorithm)->parameter)

/* RC2 and its kin are loaded into a library context of their own, which TLS never sees. */
static OSSL_LIB_CTX *old_ciphers;
static bool has_old_ciphers;

static void load_old_ciphers(void)
{
    old_ciphers = OSSL_LIB_CTX_new();
    if (!old_ciphers)
        g_error("out of memory");
    has_old_ciphers =
        OSSL_PROVIDER_load(old_ciphers, "default") && OSSL_PROVIDER_load(old_ciphers, "legacy");
}

static void drop_certificate(void *certificate)
{
    X509_free(certificate);
}

Keyring keyring_new(const char *password)
{
    return (Keyring){.password = password,
                     .certificates = g_ptr_array_new_with_free_func(drop_certificate)};
}

void keyring_clear(Keyring *ring)
{
    g_ptr_array_unref(ring->certificates);
    EVP_PKEY_free(ring->key);
}

bool fail_damaged(GError **error)
{
    return fail(error, "is damaged or cut short; copy it again from the original");
}

bool fail_store_password(GError **error)
{
    return fail(error, "does not open with the password, or is damaged; set Key Store Password to "
                       "the store's password");
}

bool fail_key_password(GError **error)
{
    return fail(error, "holds a private key that the password does not open; set Key Store "
                       "Password to the key's password, which in a store must be the store's too");
}

Span span_of_memory(BIO *memory)
{
    char *text = NULL;
    long length = BIO_get_mem_data(memory, &text);
    return (Span){text, (size_t)length};
}

X509 *certificate_from_der(Span der)
{
    const unsigned char *bytes = (const unsigned char *)der.data;
    return d2i_X509(NULL, &bytes, (long)der.length);
}

EVP_PKEY *key_from_der(Span der)
{
    const unsigned char *bytes = (const unsigned char *)der.data;
    return d2i_AutoPrivateKey(NULL, &bytes, (long)der.length);
}

X509_SIG *encrypted_key_from_der(Span der)
{
    const unsigned char *bytes = (const unsigned char *)der.data;
    return d2i_X509_SIG(NULL, &bytes, (long)der.length);
}

bool keyring_add_certificate(Keyring *ring, X509 *certificate, GError **error)
{
    if (!certificate)
        return fail_damaged(error);
    g_ptr_array_add(ring->certificates, certificate);
    return true;
}

bool keyring_add_key(Keyring *ring, EVP_PKEY *key, GError **error)
{
    if (!key)
        return fail(error, "holds a private key that is damaged or of an unknown kind; export it "
                           "again, as an RSA or EC key");
    if (ring->key) {
        EVP_PKEY_free(key);
        return fail(error, "holds more than one private key, and smm cannot tell which to use; "
                           "remove the others (from a store, with keytool -delete)");
    }
    ring->key = key;
    return true;
}

uint64_t keyring_count(const ASN1_INTEGER *count)
{
    uint64_t value = 0;
    return ASN1_INTEGER_get_uint64(&value, count) ? value : UINT64_MAX;
}

bool keyring_spend(Keyring *ring, uint64_t rounds, GError **error)
{
    if (rounds > MOST_ROUNDS - ring->rounds)
        return fail(error, "asks for more than 5 million rounds of password hashing; export it "
                           "again with a lower iteration count");
    ring->rounds += rounds;
    return true;
}

static uint64_t times(uint64_t product, const ASN1_INTEGER *factor)
{
    return g_uint64_checked_mul(&product, product, keyring_count(factor)) ? product : UINT64_MAX;
}

/* 0 if the function is unknown or its parameters are damaged. */
static uint64_t rounds_of_derivation(const X509_ALGOR *function)
{
    int kind = OBJ_obj2nid(function->algorithm);
    if (kind == NID_id_pbkdf2) {
        g_autoptr(PBKDF2PARAM) pbkdf2 = UNPACK(PBKDF2PARAM, function);
        return pbkdf2 ? keyring_count(pbkdf2->iter) : 0;
    }
    g_autoptr(SCRYPT_PARAMS) scrypt =
        kind == NID_id_scrypt ? UNPACK(SCRYPT_PARAMS, function) : NULL;
    if (!scrypt)
        return 0;
    return times(times(keyring_count(scrypt->costParameter), scrypt->blockSize),
                 scrypt->parallelizationParameter);
}

static uint64_t rounds_of(const X509_ALGOR *scheme)
{
    int kind = OBJ_obj2nid(scheme->algorithm);
    if (kind == NID_pbes2) {
        g_autoptr(PBE2PARAM) pbes2 = UNPACK(PBE2PARAM, scheme);
        return pbes2 ? rounds_of_derivation(pbes2->keyfunc) : 0;
    }
    /* OpenSSL also takes a bare PBKDF2, whose parameters can pass for these. */
    if (kind == NID_id_pbkdf2 || !EVP_PBE_find(EVP_PBE_TYPE_OUTER, kind, NULL, NULL, NULL))
        return 0;
    g_autoptr(PBEPARAM) pbes1 = UNPACK(PBEPARAM, scheme);
    return pbes1 ? keyring_count(pbes1->iter) : 0;
}

static bool fail_to_decrypt(const X509_ALGOR *scheme, const ASN1_ITEM *type, GError **error)
{
    int kind = OBJ_obj2nid(scheme->algorithm);
    if (!has_old_ciphers && kind != NID_pbes2 && kind != NID_pbe_WithSHA1And3_Key_TripleDES_CBC)
        return fail(error,
                    "is encrypted with %s, which needs OpenSSL's legacy provider; install that, or "
                    "export the file again with AES",
                    OBJ_nid2ln(kind));
    return type == ASN1_ITEM_rptr(PKCS8_PRIV_KEY_INFO) ? fail_key_password(error)
                                                       : fail_store_password(error);
}

void *keyring_decrypt(Keyring *ring, const X509_ALGOR *scheme, const ASN1_OCTET_STRING *data,
                      const ASN1_ITEM *type, GError **error)
{
    uint64_t rounds = rounds_of(scheme);
    if (rounds == 0) {
        fail(error, "is encrypted in a way that smm does not know; export it again with AES");
        return NULL;
    }
    if (!keyring_spend(ring, rounds, error))
        return NULL;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_old_ciphers);
    int length = (int)span_of(ring->password).length;
    void *item = PKCS12_item_decrypt_d2i_ex(scheme, type, ring->password, length, data,
                                            true /* wipe */, old_ciphers, NULL);
    if (!item)
        fail_to_decrypt(scheme, type, error);
    return item;
}

bool keyring_add_encrypted_key(Keyring *ring, const X509_SIG *encrypted, GError **error)
{
    const X509_ALGOR *scheme = NULL;
    const ASN1_OCTET_STRING *data = NULL;
    X509_SIG_get0(encrypted, &scheme, &data);
    g_autoptr(PKCS8_PRIV_KEY_INFO) plain =
        keyring_decrypt(ring, scheme, data, ASN1_ITEM_rptr(PKCS8_PRIV_KEY_INFO), error);
    return plain && keyring_add_key(ring, EVP_PKCS82PKEY(plain), error);
}
