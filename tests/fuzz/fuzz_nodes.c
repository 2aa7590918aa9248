/* A broker's URLs are refused with a reason, or give names that hold no part of a login. */
#include "broker/nodes.h"
#include "fuzz.h"

void fuzz(Span input, G_GNUC_UNUSED unsigned variant)
{
    g_autofree char *urls = span_dup(input);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) nodes = nodes_parse(urls, &error);
    g_assert_true(!nodes != !error);
    for (unsigned i = 0; nodes && i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        g_assert_null(strchr(node->name, '@'));
        g_assert_true(g_str_has_suffix(node->address, node->name));
        g_assert_cmpstr(node->virtual_host, !=, "");
    }
}
