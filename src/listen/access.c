#include "listen/access.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

static bool check_login(const Access *access, const char *protocol, bool has_passwords,
                        const char **key, GError **error)
{
    bool has_user = *access->user_id, has_password = *access->password;
    *key = has_user ? "Source User Id" : "Source Password";
    if (!has_passwords && (has_user || has_password))
        return fail(error,
                    "%s has no user ids or passwords; remove %s, and limit senders with "
                    "Client CA File or Allow From",
                    protocol, *key);
    return has_user == has_password ||
           fail(error, "Source User Id and Source Password go together; set both or neither");
}

bool access_check(const Access *access, const char *protocol, bool has_passwords, const char **key,
                  GError **error)
{
    Address address;
    *key = "Listen";
    if (!address_parse(access->address, &address, error)) {
        g_prefix_error(error, "Listen ");
        return false;
    }
    if (!check_login(access, protocol, has_passwords, key, error))
        return false;
    *key = "Client CA File";
    if (access->authorities && !access->certificate)
        return fail(error, "client certificates need TLS; add Server Certificate and Server Key");

    *key = "Listen";
    if (host_is_loopback(address.host))
        return true;
    if (*access->password && !access->certificate)
        return fail(error,
                    "other machines can reach %s, so passwords need TLS there; add Server "
                    "Certificate and Server Key",
                    access->address);
    return *access->password || access->authorities || access->allowed ||
           fail(error,
                "anybody who can reach %s could send messages; add %sClient CA File or "
                "Allow From, or listen on 127.0.0.1",
                access->address, has_passwords ? "Source User Id and Source Password, " : "");
}

static bool share_an_authority(const Access *one, const Access *other)
{
    for (int i = 0; i < sk_X509_num(one->authorities); i++)
        for (int j = 0; j < sk_X509_num(other->authorities); j++)
            if (X509_cmp(sk_X509_value(one->authorities, i),
                         sk_X509_value(other->authorities, j)) == 0)
                return true;
    return false;
}

bool access_can_tell_apart(const Access *one, const Access *other)
{
    Login login = {span_of(other->user_id), span_of(other->password)};
    return one->is_fetched_from != other->is_fetched_from ||
           (*other->user_id && !access_allows_login(one, login)) ||
           (one->authorities && other->authorities && !share_an_authority(one, other)) ||
           (one->allowed && other->allowed && !networks_overlap(one->allowed, other->allowed));
}

bool access_allows_host(const Access *access, Host host)
{
    return !access->allowed || networks_hold(access->allowed, host);
}

/* The time depends only on the length of what was given. */
static size_t difference(Span given, const char *secret)
{
    size_t length = strlen(secret);
    volatile size_t found = given.length ^ length;
    for (size_t i = 0; i < given.length; i++)
        found |= (unsigned char)(given.data[i] ^ secret[i % (length + 1)]);
    return found;
}

bool access_allows_login(const Access *access, Login login)
{
    return !*access->user_id || (difference(login.user_id, access->user_id) |
                                 difference(login.password, access->password)) == 0;
}

const char *access_distrust(const Access *access, X509 *certificate, STACK_OF(X509) * chain)
{
    if (!access->authorities)
        return NULL;
    if (!certificate)
        return "it showed no client certificate";
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    const char *cause = "its certificate could not be checked";
    if (check && X509_STORE_CTX_init(check, NULL, certificate, chain) &&
        X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_CLIENT)) {
        X509_STORE_CTX_set0_trusted_stack(check, access->authorities);
        /* An intermediate authority, or a sender's own certificate, may be what is listed. */
        X509_STORE_CTX_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN);
        X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(check), 2);
        cause = X509_verify_cert(check) == 1
                    ? NULL
                    : X509_verify_cert_error_string(X509_STORE_CTX_get_error(check));
    }
    X509_STORE_CTX_free(check);
    ERR_clear_error();
    return cause;
}
