/* Java's own key store. Numbers are big-endian; a string has a 2-byte length, a blob a 4-byte one.
 *
 *     file        = magic, version, count, entry..., digest
 *     entry       = 1, alias, time, key blob, count, certificate...
 *                 | 2, alias, time, certificate
 *     certificate = type string, DER blob
 */
#include "transport/keyring.h"

#include "util/fields.h"

#include <openssl/sha.h>

enum {
    VERSION_READ = 2,
    ENTRY_KEY = 1,
    ENTRY_TRUSTED = 2,
    STRING_PREFIX = 2,
    WORD = 4,
    TIME_BYTES = 8,
    DIGEST = SHA_DIGEST_LENGTH,
};

#define KEY_PROTECTOR "1.3.6.1.4.1.42.2.17.1.1"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

static uint32_t take_number(Fields *fields, size_t width)
{
    Span bytes = get_span(fields, width);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.length; i++)
        number = number << CHAR_BIT | (uint8_t)bytes.data[i];
    return number;
}

static Span take_counted(Fields *fields, size_t width)
{
    return get_span(fields, take_number(fields, width));
}

static Span take_certificate(Fields *fields)
{
    take_counted(fields, STRING_PREFIX);
    return take_counted(fields, WORD);
}

typedef struct {
    char bytes[DIGEST];
} Digest;

/* Every digest in the format starts with the password. */
static Digest digest_of(Span password, const char *label, Span data)
{
    Digest digest;
    g_autoptr(EVP_MD_CTX) sha1 = EVP_MD_CTX_new();
    if (!sha1 || !EVP_DigestInit(sha1, EVP_sha1()) ||
        !EVP_DigestUpdate(sha1, password.data, password.length) ||
        !EVP_DigestUpdate(sha1, label, strlen(label)) ||
        !EVP_DigestUpdate(sha1, data.data, data.length) ||
        !EVP_DigestFinal(sha1, (unsigned char *)digest.bytes, NULL))
        return (Digest){0};
    return digest;
}

static bool digest_is(Digest digest, Span expected)
{
    return span_equal((Span){digest.bytes, DIGEST}, expected);
}

/* Each digest of the one before, starting from the salt, masks the next 20 bytes. */
static void unmask(Span password, Span salt, Span masked, char *plain)
{
    Digest mask = digest_of(password, "", salt);
    for (size_t i = 0; i < masked.length; i++) {
        plain[i] = (char)(masked.data[i] ^ mask.bytes[i % DIGEST]);
        if (i % DIGEST == DIGEST - 1)
            mask = digest_of(password, "", (Span){mask.bytes, DIGEST});
    }
    OPENSSL_cleanse(&mask, sizeof mask);
}

/* Empty if `encrypted` is not protected in the format's own way. */
static Span protected_bytes(const X509_SIG *encrypted)
{
    const X509_ALGOR *scheme = NULL;
    const ASN1_OCTET_STRING *data = NULL;
    X509_SIG_get0(encrypted, &scheme, &data);
    char oid[sizeof KEY_PROTECTOR + 1] = "";
    OBJ_obj2txt(oid, sizeof oid, scheme->algorithm, true);
    if (!g_str_equal(oid, KEY_PROTECTOR))
        return span_of(NULL);
    return (Span){(const char *)ASN1_STRING_get0_data(data), (size_t)ASN1_STRING_length(data)};
}

static bool read_key(Keyring *ring, Span password, Span der, GError **error)
{
    g_autoptr(X509_SIG) encrypted = encrypted_key_from_der(der);
    Fields fields = {.rest = encrypted ? protected_bytes(encrypted) : span_of(NULL)};
    Span salt = get_span(&fields, DIGEST);
    if (fields.rest.length <= DIGEST)
        return fail_damaged(error);
    Span masked = get_span(&fields, fields.rest.length - DIGEST);

    g_autofree char *bytes = g_malloc(masked.length);
    unmask(password, salt, masked, bytes);
    Span plain = {bytes, masked.length};
    bool added = digest_is(digest_of(password, "", plain), fields.rest)
                     ? keyring_add_key(ring, key_from_der(plain), error)
                     : fail_key_password(error);
    OPENSSL_cleanse(bytes, masked.length);
    return added;
}

static bool read_entry(Keyring *ring, Span password, Fields *fields, GError **error)
{
    uint32_t kind = take_number(fields, WORD);
    take_counted(fields, STRING_PREFIX);
    get_span(fields, TIME_BYTES);
    if (kind == ENTRY_TRUSTED) {
        take_certificate(fields);
        return true;
    }
    if (kind != ENTRY_KEY)
        return fail_damaged(error);

    if (!read_key(ring, password, take_counted(fields, WORD), error))
        return false;
    for (uint32_t left = take_number(fields, WORD); left > 0; left--)
        if (!keyring_add_certificate(ring, certificate_from_der(take_certificate(fields)), error))
            return false;
    return true;
}

static bool read_store(Keyring *ring, Span password, Span store, GError **error)
{
    if (store.length < 3 * WORD + DIGEST)
        return fail_damaged(error);
    Span body = {store.data, store.length - DIGEST};
    Fields fields = {.rest = body};
    get_span(&fields, WORD);
    uint32_t version = take_number(&fields, WORD);
    if (version != VERSION_READ)
        return fail(error,
                    "is a JKS store of version %u, and smm reads version 2; convert it with "
                    "keytool -importkeystore",
                    version);
    if (!digest_is(digest_of(password, "Mighty Aphrodite", body),
                   (Span){body.data + body.length, DIGEST}))
        return fail_store_password(error);

    for (uint32_t left = take_number(&fields, WORD); left > 0; left--)
        if (!read_entry(ring, password, &fields, error))
            return false;
    return fields_ended_well(&fields) || fail_damaged(error);
}

bool jks_read(Keyring *ring, Span store, GError **error)
{
    size_t length = 0;
    g_autofree char *password =
        g_convert(ring->password, -1, "UTF-16BE", "UTF-8", NULL, &length, NULL);
    if (!password)
        return fail(error, "cannot be opened with a password that is not UTF-8; save the Key Store "
                           "Password as UTF-8");
    bool read = read_store(ring, (Span){password, length}, store, error);
    OPENSSL_cleanse(password, length);
    return read;
}
