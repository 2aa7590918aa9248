#include "transport/keyring.h"

#include <openssl/err.h>
#include <openssl/pem.h>

/* What lies between a BEGIN line and its END line. */
typedef struct {
    char *name;
    char *headers;
    unsigned char *bytes;
    long length;
} Section;

static void section_clear(Section *section)
{
    OPENSSL_secure_free(section->name);
    OPENSSL_secure_free(section->headers);
    OPENSSL_secure_clear_free(section->bytes, (size_t)section->length);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Section, section_clear)

static Span section_der(const Section *section)
{
    return (Span){(const char *)section->bytes, (size_t)section->length};
}

typedef bool SectionReader(Keyring *ring, Section *section, GError **error);

static bool read_sections(Keyring *ring, Span text, SectionReader *read, GError **error)
{
    if (text.length == 0)
        return true;
    g_autoptr(BIO) input = BIO_new_mem_buf(text.data, (int)MIN(text.length, INT_MAX));
    for (;;) {
        g_auto(Section) section = {0};
        if (!PEM_read_bio_ex(input, &section.name, &section.headers, &section.bytes,
                             &section.length, PEM_FLAG_SECURE | PEM_FLAG_EAY_COMPATIBLE))
            return ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE ||
                   fail_damaged(error);
        if (!read(ring, &section, error))
            return false;
    }
}

static bool read_certificate(Keyring *ring, Section *section, GError **error)
{
    return !g_str_has_suffix(section->name, PEM_STRING_X509) ||
           keyring_add_certificate(ring, certificate_from_der(section_der(section)), error);
}

/* The older way to encrypt a key names its cipher in the section's headers. */
static bool read_old_encrypted_key(Keyring *ring, Section *section, GError **error)
{
    EVP_CIPHER_INFO cipher;
    if (!PEM_get_EVP_CIPHER_INFO(section->headers, &cipher))
        return fail_damaged(error);
    long length = section->length;
    EVP_PKEY *key = NULL;
    if (PEM_do_header(&cipher, section->bytes, &length, PEM_def_callback, (void *)ring->password))
        key = key_from_der((Span){(const char *)section->bytes, (size_t)length});
    return key ? keyring_add_key(ring, key, error) : fail_key_password(error);
}

static bool read_key(Keyring *ring, Section *section, GError **error)
{
    if (g_str_equal(section->name, PEM_STRING_PKCS8)) {
        g_autoptr(X509_SIG) encrypted = encrypted_key_from_der(section_der(section));
        return encrypted ? keyring_add_encrypted_key(ring, encrypted, error) : fail_damaged(error);
    }
    if (!g_str_has_suffix(section->name, PEM_STRING_PKCS8INF))
        return true;
    if (*section->headers)
        return read_old_encrypted_key(ring, section, error);
    return keyring_add_key(ring, key_from_der(section_der(section)), error);
}

bool pem_read_certificates(Keyring *ring, Span text, GError **error)
{
    return read_sections(ring, text, read_certificate, error);
}

bool pem_read_key(Keyring *ring, Span text, GError **error)
{
    return read_sections(ring, text, read_key, error);
}
