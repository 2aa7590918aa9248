/* A key store or PEM text: it gives an identity that reads back the same, or a one-line error. */
#include "fuzz.h"

#include "transport/identity.h"

#include <openssl/err.h>
#include <openssl/sha.h>

static const char *const passwords[] = {"changeit", "", "pässwörd", "\xFF"};

/* Puts a JKS store's digest right for the usual password, or no change would get past it. */
static void seal(char *store, size_t length)
{
    static const char start[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
    size_t size = SHA_DIGEST_LENGTH;
    if (length < size || !span_starts_with((Span){store, length}, "\xFE\xED"))
        return;
    g_autoptr(GChecksum) sha1 = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sha1, (const uint8_t *)start, sizeof start - 1);
    g_checksum_update(sha1, (const uint8_t *)store, (gssize)(length - size));
    g_checksum_get_digest(sha1, (uint8_t *)store + length - size, &size);
}

static void check_read_back(const Identity *identity)
{
    g_autoptr(Identity) again =
        identity_from_pem(identity_chain(identity), identity_key(identity), "", NULL);
    g_assert_nonnull(again);
    assert_same_bytes(identity_chain(again), identity_chain(identity));
    g_free(identity_warning(identity));
}

void fuzz(Span input, unsigned variant)
{
    g_autofree char *bytes = g_memdup2(input.data, input.length);
    if (fuzz_choose(&variant, 2) == 0)
        seal(bytes, input.length);
    Span file = {bytes, input.length};
    const char *password = FUZZ_PICK(&variant, passwords);

    g_autoptr(GError) error = NULL;
    g_autoptr(Identity) identity = span_starts_with(file, "-")
                                       ? identity_from_pem(file, span_of(NULL), password, &error)
                                       : identity_from_store(file, password, &error);
    g_assert_cmpint(!identity, !=, !error);
    g_assert_cmpuint(ERR_peek_error(), ==, 0);
    if (identity) {
        check_read_back(identity);
        return;
    }
    assert_utf8(error->message);
    g_assert_null(strpbrk(error->message, "\r\n"));
}
