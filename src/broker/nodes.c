#include "broker/nodes.h"

#include "util/clock.h"

#include <string.h>

#define SHUNNED_FOR MINUTE
#define URL_FORM "amqps://user:password@host:port/vhost"

enum {
    PLAIN_PORT = 5672,
    SECURE_PORT = 5671,
    MOST_NODES = 16,
};

static GMutex shunning;
static GHashTable *failures; /* when each node last failed, by name */

void node_shun(const char *name)
{
    int64_t now = g_get_monotonic_time();
    g_mutex_lock(&shunning);
    if (!failures)
        failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(failures, g_strdup(name), g_memdup2(&now, sizeof now));
    g_mutex_unlock(&shunning);
}

static int64_t failed_at(const Node *node)
{
    const int64_t *time = failures ? g_hash_table_lookup(failures, node->name) : NULL;
    return time && g_get_monotonic_time() - *time < SHUNNED_FOR ? *time : 0;
}

static int by_failure(const void *a, const void *b)
{
    int64_t first = failed_at(*(Node *const *)a);
    int64_t second = failed_at(*(Node *const *)b);
    return (first > second) - (first < second);
}

static void node_free(void *data)
{
    Node *node = data;
    if (node->password)
        explicit_bzero(node->password, strlen(node->password));
    g_free(node->password);
    g_free(node->user);
    g_free(node->name);
    g_free(node->address);
    g_free(node->virtual_host);
    g_free(node);
}

static bool parse(const char *url, Node *node)
{
    g_autofree char *scheme = NULL;
    g_autofree char *host = NULL;
    g_autofree char *path = NULL;
    int port;
    if (strpbrk(url, "?#") || strchr(url, '@') != strrchr(url, '@') ||
        !g_uri_split_with_user(url, G_URI_FLAGS_HAS_PASSWORD, &scheme, &node->user, &node->password,
                               NULL, &host, &port, &path, NULL, NULL, NULL) ||
        !scheme || !host || !*host || strpbrk(host, "@/") || port == 0 ||
        (strchr(url, '@') && !node->user))
        return false;
    node->is_secure = g_str_equal(scheme, "amqps");
    if (port < 0)
        port = node->is_secure ? SECURE_PORT : PLAIN_PORT;
    node->address = g_uri_join(G_URI_FLAGS_NONE, node->is_secure ? "https" : "http", NULL, host,
                               port, "", NULL, NULL);
    node->name = g_strdup(strstr(node->address, "://") + strlen("://"));
    node->virtual_host = g_strdup(*path && path[1] ? path + 1 : "/");
    return node->is_secure || g_str_equal(scheme, "amqp");
}

GPtrArray *nodes_parse(const char *urls, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(node_free);
    g_auto(GStrv) parts = g_strsplit_set(urls, ", \t", -1);
    for (char **url = parts; *url; url++) {
        if (!**url)
            continue;
        Node *node = g_new0(Node, 1);
        g_ptr_array_add(nodes, node);
        if (!parse(*url, node)) {
            fail(error,
                 "cannot be read at its address number %u; write each as " URL_FORM
                 ", with a code such as %%40 for each @ , / ? # %% or blank in a password",
                 nodes->len);
            return NULL;
        }
        explicit_bzero(*url, strlen(*url));
    }
    if (nodes->len == 0 || nodes->len > MOST_NODES) {
        fail(error, "must name from 1 to %d nodes of the broker, each as " URL_FORM, MOST_NODES);
        return NULL;
    }
    g_mutex_lock(&shunning);
    g_ptr_array_sort(nodes, by_failure);
    g_mutex_unlock(&shunning);
    return g_steal_pointer(&nodes);
}
