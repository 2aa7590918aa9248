/* Where a folder listens, and who may send to it. A sender must meet every condition that is set.
 */
#pragma once

#include "listen/address.h"
#include "listen/certificate.h"

/* No string is NULL; unset ones are empty. Other members are NULL if unset. */
typedef struct {
    char *address; /* `Listen` */
    char *user_id;
    char *password;
    GArray *allowed; /* of Network */

    char *certificate_path; /* absolute */
    char *key_path;
    Certificate *certificate;     /* the server's; with it, the port speaks only TLS */
    STACK_OF(X509) * authorities; /* of client certificates */

    bool is_fetched_from; /* callers come to be given messages, and not to bring them */
} Access;

/* For the `check` of a source that listens: says what is wrong or unsafe. `*key` names the config
 * key at fault. */
bool access_check(const Access *access, const char *protocol, bool has_passwords, const char **key,
                  GError **error);

/* Whether what a sender shows is enough to choose between two folders. */
bool access_can_tell_apart(const Access *one, const Access *other);

/* What a sender gave, where the protocol has passwords. */
typedef struct {
    Span user_id;
    Span password;
} Login;

/* Each is true if the condition is not set. */
bool access_allows_host(const Access *access, Host host);

/* Takes the same time wherever the login differs. */
bool access_allows_login(const Access *access, Login login);

/* NULL if the certificate, which may itself be NULL, will do; otherwise why not. */
const char *access_distrust(const Access *access, X509 *certificate, STACK_OF(X509) * chain);
