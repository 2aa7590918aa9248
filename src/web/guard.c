#include "web/guard.h"

#include "util/clock.h"
#include "util/digest.h"
#include "web/token.h"

#include <openssl/x509v3.h>

#define SCHEME "Bearer "
#define SESSION_TIME (12 * HOUR)
#define TIME_TO_FORGIVE_A_MISTAKE (10 * SECOND)

enum {
    MOST_SESSIONS = 256,
    FREE_MISTAKES = 5,
};

typedef struct {
    Digest digest;
    int64_t ends_at;
} Login;

struct Guard {
    Digest token;
    Login sessions[MOST_SESSIONS];
    int64_t all_forgiven_at;
    GPtrArray *hosts;
    const Certificate *certificate;
};

/* Secrets are compared by digest, so that not even their length shows in the time taken. */
static bool digest_equal(const Digest *a, const Digest *b)
{
    return CRYPTO_memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

/* In lower case and without the port; NULL if `authority` is more than a host and a port. */
static char *host_in(const char *authority)
{
    g_autofree char *url = g_strconcat("//", authority, NULL);
    g_autofree char *host = NULL;
    if (strpbrk(authority, "@/?#%") ||
        !g_uri_split(url, G_URI_FLAGS_NONE, NULL, NULL, &host, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    return host ? g_ascii_strdown(host, -1) : NULL;
}

static void allow_host(Guard *guard, const char *authority)
{
    char *host = host_in(authority);
    if (host)
        g_ptr_array_add(guard->hosts, host);
}

Guard *guard_new(const char *token, const WebSettings *settings, const Certificate *certificate)
{
    Guard *guard = g_new0(Guard, 1);
    guard->token = digest_of_one(span_of(token));
    guard->certificate = certificate;
    guard->hosts = g_ptr_array_new_with_free_func(g_free);
    allow_host(guard, "localhost");
    allow_host(guard, "127.0.0.1");
    allow_host(guard, "[::1]");
    allow_host(guard, settings->listen);
    for (char **host = settings->hosts; host && *host; host++)
        allow_host(guard, *host);
    return guard;
}

void guard_free(Guard *guard)
{
    g_ptr_array_unref(guard->hosts);
    g_free(guard);
}

bool guard_knows_host(const Guard *guard, const char *header)
{
    g_autofree char *host = header ? host_in(header) : NULL;
    if (!host)
        return false;
    if (g_ptr_array_find_with_equal_func(guard->hosts, host, g_str_equal, NULL))
        return true;
    X509 *x509 = guard->certificate ? guard->certificate->x509 : NULL;
    return x509 &&
           (X509_check_host(x509, host, 0, 0, NULL) == 1 || X509_check_ip_asc(x509, host, 0) == 1);
}

bool guard_is_cross_site(const char *host, const char *origin, const char *fetch_site)
{
    if (fetch_site)
        return !g_str_equal(fetch_site, "same-origin") && !g_str_equal(fetch_site, "none");
    const char *slashes = origin ? strstr(origin, "://") : NULL;
    return origin && (!slashes || g_ascii_strcasecmp(slashes + strlen("://"), host) != 0);
}

static bool read_authorization(const char *header, Digest *digest)
{
    if (!header || g_ascii_strncasecmp(header, SCHEME, strlen(SCHEME)) != 0)
        return false;
    *digest = digest_of_one(span_of(header + strlen(SCHEME)));
    return true;
}

static Login *find_session(Guard *guard, const Digest *digest)
{
    int64_t now = g_get_real_time();
    for (Login *session = guard->sessions; session < guard->sessions + MOST_SESSIONS; session++)
        if (session->ends_at > now && digest_equal(&session->digest, digest))
            return session;
    return NULL;
}

static Pass count_mistake(Guard *guard)
{
    int64_t now = g_get_monotonic_time();
    if (guard->all_forgiven_at - now > (FREE_MISTAKES - 1) * TIME_TO_FORGIVE_A_MISTAKE)
        return PASS_GUESSED;
    guard->all_forgiven_at = MAX(guard->all_forgiven_at, now) + TIME_TO_FORGIVE_A_MISTAKE;
    return PASS_WRONG;
}

Pass guard_check(Guard *guard, const char *authorization)
{
    Digest digest;
    if (!read_authorization(authorization, &digest))
        return PASS_NONE;
    if (digest_equal(&digest, &guard->token))
        return PASS_TOKEN;
    return find_session(guard, &digest) ? PASS_SESSION : count_mistake(guard);
}

char *guard_open_session(Guard *guard)
{
    Login *oldest = guard->sessions;
    for (Login *session = oldest; session < guard->sessions + MOST_SESSIONS; session++)
        if (session->ends_at < oldest->ends_at)
            oldest = session;
    char *secret = token_new();
    *oldest = (Login){digest_of_one(span_of(secret)), g_get_real_time() + SESSION_TIME};
    return secret;
}

void guard_close_session(Guard *guard, const char *authorization)
{
    Digest digest;
    Login *session =
        read_authorization(authorization, &digest) ? find_session(guard, &digest) : NULL;
    if (session)
        session->ends_at = 0;
}
