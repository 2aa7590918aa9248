#include "transport/tls.h"

#include "transport/identity.h"
#include "util/stamp.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each holds about 8 KB, since a ticket comes with the server's certificate. */
#define MOST_UNUSED_CACHES 32

G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE, X509_STORE_free)

struct TlsCache {
    char *name;
    CURLSH *share;
    pthread_mutex_t share_lock;
    unsigned users;
};

/* Guards both collections, and each cache's `users`. */
static pthread_mutex_t caches_lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *caches;
static GQueue unused_caches; /* the longest unused first */

/* OpenSSL would wait for ever on a FIFO, and its own errors do not say that a file is missing. */
static bool check_readable(const char *path, GError **error)
{
    Stamp stamp;
    if (!stamp_path(path, &stamp) || eaccess(path, R_OK) != 0)
        return fail_errno(error, "cannot read %s", path);
    return S_ISREG(stamp.mode) || fail(error, "%s is not a file", path);
}

/* Returns `yes`, or NULL. */
static void *can_start(void *yes)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    bool made = context != NULL;
    SSL_CTX_free(context);
    return made ? yes : NULL;
}

static bool check_trust(const char *path, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    g_autoptr(X509_STORE) store = X509_STORE_new();
    if (!store || !g_once(&once, can_start, &once))
        return fail(error, "OpenSSL cannot start; check this machine's openssl.cnf");
    if (!check_readable(path, error))
        return false;
    return X509_STORE_load_file(store, path) == 1 ||
           fail(error,
                "%s holds no certificate in PEM form, or a damaged one; it should be text with a "
                "line -----BEGIN CERTIFICATE-----",
                path);
}

bool tls_check(const Destination *destination, const char **key, GError **error)
{
    if (!*destination->ca_file)
        return true;
    *key = "CA File";
    bool usable = check_trust(destination->ca_file, error);
    ERR_clear_error();
    return usable;
}

static void lock_share(CURL *curl G_GNUC_UNUSED, curl_lock_data data G_GNUC_UNUSED,
                       curl_lock_access access G_GNUC_UNUSED, void *lock)
{
    pthread_mutex_lock(lock);
}

static void unlock_share(CURL *curl G_GNUC_UNUSED, curl_lock_data data G_GNUC_UNUSED, void *lock)
{
    pthread_mutex_unlock(lock);
}

static TlsCache *cache_new(const char *name)
{
    TlsCache *cache = g_new0(TlsCache, 1);
    cache->name = g_strdup(name);
    pthread_mutex_init(&cache->share_lock, NULL);
    cache->share = curl_share_init();
    if (!cache->share)
        g_error("out of memory");
    curl_share_setopt(cache->share, CURLSHOPT_USERDATA, &cache->share_lock);
    curl_share_setopt(cache->share, CURLSHOPT_LOCKFUNC, lock_share);
    curl_share_setopt(cache->share, CURLSHOPT_UNLOCKFUNC, unlock_share);
    curl_share_setopt(cache->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    return cache;
}

static void cache_free(void *data)
{
    TlsCache *cache = data;
    curl_share_cleanup(cache->share);
    pthread_mutex_destroy(&cache->share_lock);
    g_free(cache->name);
    g_free(cache);
}

/* A resumed handshake checks no certificate and shows none, and libcurl compares only the name of
 * the CA file. So a cache is named after all that a full handshake would depend on. */
static char *cache_name(const Destination *destination, const char *trust)
{
    GString *name = g_string_new(destination->url);
    Stamp stamp;
    stamp_path(trust, &stamp);
    g_string_append_printf(name, "\n%s\n%" PRIx64, trust, stamp_digest(&stamp));
    if (destination->identity)
        string_append_span(name, identity_chain(destination->identity));
    if (destination->skip_chain_check)
        g_string_append(name, "\nunchecked");
    return g_string_free(name, false);
}

static TlsCache *cache_acquire(const char *name)
{
    pthread_mutex_lock(&caches_lock);
    if (!caches)
        caches = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, cache_free);
    TlsCache *cache = g_hash_table_lookup(caches, name);
    if (!cache) {
        cache = cache_new(name);
        g_hash_table_insert(caches, cache->name, cache);
    }
    g_queue_remove(&unused_caches, cache);
    cache->users++;
    pthread_mutex_unlock(&caches_lock);
    return cache;
}

/* Returns the file or folder that the trust comes from, or "" if libcurl does not tell. */
static const char *set_trust(CURL *curl, const char *ca_file)
{
    if (*ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
        /* From libcurl 8.21 on, NULL means the system's folder, with every public authority. */
        curl_easy_setopt(curl, CURLOPT_CAPATH, "/dev/null");
        return ca_file;
    }
#if CURL_AT_LEAST_VERSION(7, 84, 0)
    /* The hashed folder is read as needed; the bundle would be parsed whole for each connection. */
    char *folder = NULL;
    if (curl_easy_getinfo(curl, CURLINFO_CAPATH, &folder) == CURLE_OK && folder) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        return folder;
    }
#endif
    return "";
}

static int on_certificate_request(SSL *connection G_GNUC_UNUSED, void *handshake)
{
    ((Handshake *)handshake)->certificate_asked = true;
    return 1;
}

/* libcurl knows a failed verification only by OpenSSL's first error, which for a bad signature is
 * about something else. */
static int on_server_certificate(X509_STORE_CTX *chain, void *handshake)
{
    if (X509_verify_cert(chain) > 0)
        return 1;
    ((Handshake *)handshake)->distrust =
        X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain));
    return 0;
}

static CURLcode on_context(CURL *curl G_GNUC_UNUSED, void *context, void *handshake)
{
    SSL_CTX_set_cert_cb(context, on_certificate_request, handshake);
    /* With the chain check off, a bad chain is not why a handshake failed. */
    if (SSL_CTX_get_verify_mode(context) != SSL_VERIFY_NONE)
        SSL_CTX_set_cert_verify_callback(context, on_server_certificate, handshake);
    /* libcurl turns TLS 1.2 tickets off, and many servers resume by nothing else. */
    SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);
    /* Many servers end a reply by closing, without saying so in TLS. Newer versions of libcurl
     * would call that a failure, and the message would be sent again for ever. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return CURLE_OK;
}

/* Not copied, so that the key stays where it will be wiped. */
static void set_blob(CURL *curl, CURLoption option, Span pem)
{
    struct curl_blob blob = {(void *)pem.data, pem.length, CURL_BLOB_NOCOPY};
    curl_easy_setopt(curl, option, &blob);
}

TlsCache *tls_attach(CURL *curl, const Destination *destination, Handshake *handshake)
{
    curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, on_context);
    curl_easy_setopt(curl, CURLOPT_SSL_CTX_DATA, handshake);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_PROXY_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    /* The host name has an option of its own, and so has a proxy's chain. */
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, (long)!destination->skip_chain_check);
    if (destination->identity) {
        set_blob(curl, CURLOPT_SSLCERT_BLOB, identity_chain(destination->identity));
        set_blob(curl, CURLOPT_SSLKEY_BLOB, identity_key(destination->identity));
    }
    g_autofree char *name = cache_name(destination, set_trust(curl, destination->ca_file));
    TlsCache *cache = cache_acquire(name);
    curl_easy_setopt(curl, CURLOPT_SHARE, cache->share);
    return cache;
}

void tls_release(TlsCache *cache)
{
    pthread_mutex_lock(&caches_lock);
    if (--cache->users == 0)
        g_queue_push_tail(&unused_caches, cache);
    if (unused_caches.length > MOST_UNUSED_CACHES) {
        const TlsCache *oldest = g_queue_pop_head(&unused_caches);
        g_hash_table_remove(caches, oldest->name);
    }
    pthread_mutex_unlock(&caches_lock);
}
