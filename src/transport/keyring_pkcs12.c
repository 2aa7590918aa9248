/* PKCS12_parse() would hash for as long as a file asks, and pick one of several keys in silence. */
#include "transport/keyring.h"

#include <openssl/pkcs12.h>

typedef STACK_OF(PKCS7) Safes;
typedef STACK_OF(PKCS12_SAFEBAG) Bags;

static void safes_free(Safes *safes)
{
    sk_PKCS7_pop_free(safes, PKCS7_free);
}

static void bags_free(Bags *bags)
{
    sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PKCS12, PKCS12_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Safes, safes_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bags, bags_free)

static bool check_password(Keyring *ring, PKCS12 *store, GError **error)
{
    if (!PKCS12_mac_present(store))
        return true;
    const ASN1_INTEGER *rounds = NULL;
    PKCS12_get0_mac(NULL, NULL, NULL, &rounds, store);
    if (rounds && !keyring_spend(ring, keyring_count(rounds), error))
        return false;
    if (PKCS12_verify_mac(store, ring->password, -1))
        return true;
    if (*ring->password || !PKCS12_verify_mac(store, NULL, 0))
        return fail_store_password(error);
    ring->password = NULL;
    return true;
}

static bool read_bag(Keyring *ring, const PKCS12_SAFEBAG *bag, GError **error)
{
    switch (PKCS12_SAFEBAG_get_nid(bag)) {
    case NID_keyBag:
        return keyring_add_key(ring, EVP_PKCS82PKEY(PKCS12_SAFEBAG_get0_p8inf(bag)), error);
    case NID_pkcs8ShroudedKeyBag:
        return keyring_add_encrypted_key(ring, PKCS12_SAFEBAG_get0_pkcs8(bag), error);
    case NID_certBag:
        return PKCS12_SAFEBAG_get_bag_nid(bag) != NID_x509Certificate ||
               keyring_add_certificate(ring, PKCS12_SAFEBAG_get1_cert(bag), error);
    case NID_safeContentsBag:
        return fail(error, "has nested contents, which smm does not read; convert it with openssl "
                           "pkcs12");
    default:
        return true;
    }
}

static Bags *open_safe(Keyring *ring, PKCS7 *safe, GError **error)
{
    if (PKCS7_type_is_encrypted(safe) && safe->d.encrypted) {
        const PKCS7_ENC_CONTENT *content = safe->d.encrypted->enc_data;
        if (content->enc_data)
            return keyring_decrypt(ring, content->algorithm, content->enc_data,
                                   ASN1_ITEM_rptr(PKCS12_SAFEBAGS), error);
    }
    Bags *bags = PKCS7_type_is_data(safe) && safe->d.data ? PKCS12_unpack_p7data(safe) : NULL;
    if (!bags)
        fail_damaged(error);
    return bags;
}

static bool read_safe(Keyring *ring, PKCS7 *safe, GError **error)
{
    g_autoptr(Bags) bags = open_safe(ring, safe, error);
    if (!bags)
        return false;
    for (int i = 0; i < sk_PKCS12_SAFEBAG_num(bags); i++)
        if (!read_bag(ring, sk_PKCS12_SAFEBAG_value(bags, i), error))
            return false;
    return true;
}

bool pkcs12_read(Keyring *ring, Span store, GError **error)
{
    const unsigned char *bytes = (const unsigned char *)store.data;
    g_autoptr(PKCS12) parsed = d2i_PKCS12(NULL, &bytes, (long)store.length);
    g_autoptr(Safes) safes = parsed ? PKCS12_unpack_authsafes(parsed) : NULL;
    if (!safes)
        return fail(error, "is not a whole PKCS#12 store; copy it again from the original, and "
                           "check that it is a store and not just a certificate");
    if (!check_password(ring, parsed, error))
        return false;
    for (int i = 0; i < sk_PKCS7_num(safes); i++)
        if (!read_safe(ring, sk_PKCS7_value(safes, i), error))
            return false;
    return true;
}
