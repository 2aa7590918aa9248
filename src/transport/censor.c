#include "transport/censor.h"

#define MASK "***"

/* What may stand for a character that is no letter or digit. */
#define ESCAPED "\\\\[a-z][0-9a-f]*\\\\|&(?:amp;)?#?\\w+;|(?:%[0-9a-f]{2}){1,4}"

enum {
    /* In a URL's query, a shorter value is a setting and not a token. */
    SHORTEST_TOKEN = 8,
};

struct Censor {
    bool has_secrets;
    GRegex *regex; /* NULL also if they are too long for one; nothing is shown then */
};

static void add(GPtrArray *secrets, const char *secret)
{
    if (secret && *secret)
        g_ptr_array_add(secrets, g_strdup(secret));
}

static void add_from_address(GPtrArray *secrets, const char *address)
{
    if (!address)
        return;
    g_autofree char *url = g_strconcat(strstr(address, "://") ? "" : "http://", address, NULL);
    g_autofree char *password = NULL;
    g_autofree char *query = NULL;
    g_uri_split_with_user(url, G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_HAS_PASSWORD, NULL, NULL,
                          &password, NULL, NULL, NULL, NULL, &query, NULL, NULL);
    add(secrets, password);
    g_auto(GStrv) pairs = g_strsplit(query ? query : "", "&", -1);
    for (char **pair = pairs; *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        const char *value = equals ? equals + 1 : *pair;
        if (strlen(value) >= SHORTEST_TOKEN)
            add(secrets, value);
    }
}

static void add_from_destination(GPtrArray *secrets, const Destination *destination)
{
    add(secrets, destination->password);
    add(secrets, destination->other_id);
    add_from_address(secrets, destination->url);
    add_from_address(secrets, destination->proxy);
    if (destination->post.authentication == AUTHENTICATION_BASIC) {
        g_autofree char *login =
            g_strconcat(destination->user_id, ":", destination->password, NULL);
        g_ptr_array_add(secrets, g_base64_encode((const unsigned char *)login, strlen(login)));
    }
}

static void append_pattern(GString *pattern, const char *secret)
{
    for (const unsigned char *at = (const unsigned char *)secret; *at; at++) {
        if (g_ascii_isalnum(*at))
            g_string_append_c(pattern, (char)*at);
        else if (*at < 0x80)
            g_string_append_printf(pattern, "(?:%s|\\x%02x%s)", ESCAPED, *at,
                                   *at == ' ' ? "|\\+" : "");
        else if (*at >= 0xC0) /* the start of a character, which may come back in any charset */
            g_string_append_printf(pattern, "(?:%s|[\\x80-\\xff][\\x80-\\xbf]{0,3}|\\?)", ESCAPED);
    }
}

/* Or a part of the longer would be left if it holds the other. */
static int longest_first(const void *a, const void *b)
{
    return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

Censor *censor_new(const Destination *const *destinations, size_t count)
{
    g_autoptr(GPtrArray) secrets = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++)
        add_from_destination(secrets, destinations[i]);
    g_ptr_array_sort(secrets, longest_first);

    GString *alternatives = g_string_new(NULL);
    for (unsigned i = 0; i < secrets->len; i++)
        append_pattern(g_string_append(alternatives, i > 0 ? "|" : ""), secrets->pdata[i]);
    g_autofree char *pattern = g_string_free(alternatives, false);
    Censor *censor = g_new0(Censor, 1);
    censor->has_secrets = secrets->len > 0;
    if (censor->has_secrets)
        censor->regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    return censor;
}

void censor_free(Censor *censor)
{
    g_clear_pointer(&censor->regex, g_regex_unref);
    g_free(censor);
}

GString *censor_apply(const Censor *censor, Span text)
{
    if (!censor->regex)
        return censor->has_secrets ? g_string_new(MASK)
                                   : g_string_new_len(text.data, (gssize)text.length);
    GString *shown = g_string_sized_new(text.length);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    int done = 0;
    for (bool found = g_regex_match_full(censor->regex, text.data, (gssize)text.length, 0, 0,
                                         &match, &error);
         found; found = g_match_info_next(match, &error)) {
        int start, end;
        g_match_info_fetch_pos(match, 0, &start, &end);
        g_string_append(g_string_append_len(shown, text.data + done, start - done), MASK);
        done = end;
    }
    Span rest = {text.data + done, text.length - (size_t)done};
    string_append_span(shown, error ? span_of(MASK) : rest);
    return shown;
}
