#include "transport/identity.h"

#include "listen/certificate.h"
#include "transport/keyring.h"
#include "util/clock.h"

#include "unit.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#define ACCENTED "pässwörd-密码"
#define TRIPLE_DES NID_pbe_WithSHA1And3_Key_TripleDES_CBC

enum {
    NONE = -1
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PKCS12, PKCS12_free)

static Certificate *made(const char *name)
{
    return certificate_new(name, "127.0.0.1", NULL);
}

static PKCS12 *store_of(const Certificate *own, const char *password, int cipher, int mac_rounds)
{
    return PKCS12_create(password, "own", own->key, own->x509, NULL, cipher, cipher, 1, mac_rounds,
                         0);
}

static Identity *open_store(const PKCS12 *store, const char *password, GError **error)
{
    g_autoptr(BIO) file = BIO_new(BIO_s_mem());
    ck_assert(i2d_PKCS12_bio(file, store));
    return identity_from_store(span_of_memory(file), password, error);
}

static BIO *key_file(EVP_PKEY *key)
{
    BIO *file = BIO_new(BIO_s_mem());
    ck_assert(PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL));
    return file;
}

static void assert_is(Identity *identity, const Certificate *own)
{
    ck_assert_ptr_nonnull(identity);
    g_autoptr(BIO) key = key_file(own->key);
    ck_assert(span_is(identity_chain(identity), own->pem));
    ck_assert(span_equal(identity_key(identity), span_of_memory(key)));
    identity_free(identity);
}

static void assert_refused(const Identity *identity, GError **error, const char *words)
{
    ck_assert_ptr_null(identity);
    ck_assert_msg(strstr((*error)->message, words), "%s", (*error)->message);
    ck_assert_uint_eq(ERR_peek_error(), 0);
    g_clear_error(error);
}

TEST(pkcs12_opens_with_any_usual_cipher_and_password)
{
    g_autoptr(Certificate) own = made("own");
    const int ciphers[] = {NID_aes_256_cbc, TRIPLE_DES, NONE};
    const char *const passwords[] = {"changeit", ACCENTED, "", NULL};
    for (size_t c = 0; c < G_N_ELEMENTS(ciphers); c++)
        for (size_t p = 0; p < G_N_ELEMENTS(passwords); p++) {
            g_autoptr(PKCS12) store = store_of(own, passwords[p], ciphers[c], 1);
            assert_is(open_store(store, passwords[p] ? passwords[p] : "", NULL), own);
            GError *error = NULL;
            assert_refused(open_store(store, "wrong", &error), &error, "Key Store Password");
        }
}

TEST(a_store_without_a_key_has_its_own_code)
{
    g_autoptr(Certificate) trusted = made("trusted");
    g_autoptr(PKCS12) store = store_of(&(Certificate){.x509 = trusted->x509}, "a", NONE, 1);
    g_autoptr(GError) error = NULL;
    ck_assert(!open_store(store, "a", &error) && error->code == ENOKEY);
}

TEST(the_old_ciphers_stay_out_of_reach_of_tls)
{
    g_autoptr(Certificate) own = made("own");
    bool had_rc2 = OSSL_PROVIDER_available(NULL, "legacy");
    g_autoptr(PKCS12) store = store_of(own, "a", TRIPLE_DES, 1);
    assert_is(open_store(store, "a", NULL), own);
    ck_assert(OSSL_PROVIDER_available(NULL, "legacy") == had_rc2);
}

TEST(a_store_that_would_take_minutes_is_refused)
{
    g_autoptr(Certificate) own = made("own");
    g_autoptr(PKCS12) store = store_of(own, "a", NID_aes_256_cbc, 2);
    const ASN1_INTEGER *rounds = NULL;
    PKCS12_get0_mac(NULL, NULL, NULL, &rounds, store);
    GError *error = NULL;
    const int64_t counts[] = {INT_MAX, INT64_MAX, -1};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        ASN1_INTEGER_set_int64((ASN1_INTEGER *)rounds, counts[i]);
        assert_refused(open_store(store, "a", &error), &error, "lower iteration count");
    }
}

TEST(a_key_that_would_take_minutes_is_refused)
{
    g_autoptr(Certificate) own = made("own");
    X509_ALGOR *schemes[] = {
        PKCS5_pbe_set(TRIPLE_DES, INT_MAX, NULL, 0),
        PKCS5_pbe2_set(EVP_aes_256_cbc(), INT_MAX, NULL, 0),
        PKCS5_pbe2_set_scrypt(EVP_aes_256_cbc(), NULL, 0, NULL, 16384, 8, 10000),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        g_autoptr(X509_SIG) encrypted = X509_SIG_new();
        X509_ALGOR *scheme = NULL;
        X509_SIG_getm(encrypted, &scheme, NULL);
        g_autoptr(BIO) key = BIO_new(BIO_s_mem());
        ck_assert(X509_ALGOR_copy(scheme, schemes[i]) && PEM_write_bio_PKCS8(key, encrypted));
        X509_ALGOR_free(schemes[i]);
        GError *error = NULL;
        assert_refused(identity_from_pem(span_of(own->pem), span_of_memory(key), "a", &error),
                       &error, "lower iteration count");
    }
}

TEST(the_rounds_of_a_file_add_up)
{
    g_auto(Keyring) ring = keyring_new("");
    ck_assert(keyring_spend(&ring, 3000000, NULL));
    ck_assert(!keyring_spend(&ring, 3000000, NULL));
}

TEST(what_is_no_store_is_refused_by_name)
{
    const char *const cases[][2] = {
        {"", "is empty"},
        {"\xCE\xCE\xCE\xCE", "JCEKS"},
        {"\xFE\xED\xFE\xED", "cut short"},
        {"\x30\x03\x02\x01\x03", "not a whole PKCS#12"},
        {"Bag Attributes\n-----BEGIN CERTIFICATE-----\n", "is PEM text"},
        {"PK\x03\x04", "neither a JKS nor a PKCS#12"},
    };
    GError *error = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(identity_from_store(span_of(cases[i][0]), "a", &error), &error, cases[i][1]);
}

TEST(a_pem_key_may_be_encrypted_in_the_older_way)
{
    g_autoptr(Certificate) own = made("own");
    g_autoptr(BIO) file = BIO_new(BIO_s_mem());
    static char password[] = ACCENTED;
    ck_assert(PEM_write_bio_PrivateKey_traditional(file, own->key, EVP_aes_128_cbc(), NULL, 0, NULL,
                                                   password));
    Span key = span_of_memory(file);
    assert_is(identity_from_pem(span_of(own->pem), key, password, NULL), own);
    GError *error = NULL;
    assert_refused(identity_from_pem(span_of(own->pem), key, "", &error), &error,
                   "Key Store Password");
}

TEST(pem_may_come_from_windows_with_notes_and_strangers)
{
    g_autoptr(Certificate) own = made("own");
    g_autoptr(Certificate) stranger = made("stranger");
    g_autoptr(BIO) key = key_file(own->key);
    g_autoptr(GString) text = g_string_new("\xEF\xBB\xBF");
    string_append_span(text, span_of_memory(key));
    g_string_append_printf(text, "Bag Attributes\n%s\n%s", stranger->pem, own->pem);
    g_string_replace(text, "\n", "\r\n", 0);
    g_string_truncate(text, text->len - 2);
    assert_is(identity_from_pem(span_of_string(text), span_of(NULL), "", NULL), own);
}

TEST(faulty_pem_is_refused_with_its_cause)
{
    g_autoptr(Certificate) own = made("own");
    g_autoptr(Certificate) other = made("other");
    g_autoptr(BIO) file = key_file(own->key);
    g_autofree char *key = span_dup(span_of_memory(file));
    g_autofree char *two_keys = g_strconcat(key, key, NULL);
    g_autofree char *cut = g_strndup(own->pem, strlen(own->pem) / 2);
    const char *const cases[][3] = {
        {"", key, "no certificate in PEM form"},
        {cut, key, "cut short"},
        {own->pem, "", "set Client Key"},
        {own->pem, "junk", "Client Key that holds no private key"},
        {own->pem, two_keys, "more than one"},
        {other->pem, key, "no certificate that matches"},
    };
    GError *error = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(identity_from_pem(span_of(cases[i][0]), span_of(cases[i][1]), "", &error),
                       &error, cases[i][2]);
}

TEST(a_key_too_short_for_tls_is_refused_at_once)
{
    g_autoptr(Certificate) own = made("own");
    EVP_PKEY_free(own->key);
    own->key = EVP_RSA_gen(512);
    ck_assert(X509_set_pubkey(own->x509, own->key) && X509_sign(own->x509, own->key, EVP_sha256()));
    g_autoptr(PKCS12) store = store_of(own, "a", NONE, 1);
    GError *error = NULL;
    assert_refused(open_store(store, "a", &error), &error, "key too small");
}

static char *warning_for(int64_t from, int64_t until)
{
    g_autoptr(Certificate) own = made("own");
    X509_gmtime_adj(X509_getm_notBefore(own->x509), from / SECOND);
    X509_gmtime_adj(X509_getm_notAfter(own->x509), until / SECOND);
    ck_assert(X509_sign(own->x509, own->key, EVP_sha256()));
    g_autoptr(PKCS12) store = store_of(own, "a", NONE, 1);
    g_autoptr(Identity) identity = open_store(store, "a", NULL);
    return identity_warning(identity);
}

TEST(the_dates_draw_a_warning)
{
    ck_assert_ptr_null(warning_for(-DAY, 30 * DAY + HOUR));
    g_autofree char *soon = warning_for(-DAY, 30 * DAY - HOUR);
    g_autofree char *past = warning_for(-DAY, -HOUR);
    g_autofree char *early = warning_for(HOUR, 90 * DAY);
    ck_assert(strstr(soon, "expires at") && strstr(past, "expired at") &&
              strstr(early, "not valid until"));
}
