#include "util/digest.h"

#include <openssl/evp.h>

Digest digest_of(Span first, Span second)
{
    Digest digest;
    guint64 length = GUINT64_TO_LE(first.length);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit(context, EVP_sha256()) ||
        !EVP_DigestUpdate(context, &length, sizeof length) ||
        !EVP_DigestUpdate(context, first.data, first.length) ||
        !EVP_DigestUpdate(context, second.data, second.length) ||
        !EVP_DigestFinal(context, (unsigned char *)digest.bytes, NULL))
        g_error("OpenSSL cannot compute SHA-256");
    EVP_MD_CTX_free(context);
    return digest;
}

Digest digest_of_one(Span bytes)
{
    Digest digest;
    if (!EVP_Digest(bytes.data, bytes.length, (unsigned char *)digest.bytes, NULL, EVP_sha256(),
                    NULL))
        g_error("OpenSSL cannot compute SHA-256");
    return digest;
}
