#include "report/trace.h"

#include "report/unfiled.h"
#include "util/fs.h"

#include <inttypes.h>

typedef struct {
    const char *connection;
    unsigned limit;
    int64_t too_old; /* to be among the hits that are kept */
    GPtrArray *filed;
} Search;

static bool ends_with(Span text, const char *end)
{
    size_t length = strlen(end);
    return text.length >= length && memcmp(text.data + text.length - length, end, length) == 0;
}

/* The needle starts with the ":" between a key and its text. Within a text, quotes are escaped. */
static bool is_whole_name(Span before, Span after)
{
    if (after.data[0] == '^')
        return ends_with(before, "\"ordering_key");
    return after.data[0] == '"' &&
           (ends_with(before, "\"control_id") || ends_with(before, "\"ordering_key") ||
            ends_with(before, "\"file") || ends_with(before, "\"request") ||
            ends_with(before, "\"sent_id"));
}

static bool collect(void *context, const HistoryLine *line)
{
    Search *search = context;
    if (line->time < search->too_old)
        return false;
    Hit *hit = hit_from_line(search->connection, line);
    if (hit)
        g_ptr_array_add(search->filed, hit);
    return search->filed->len <= search->limit;
}

static bool search_history(Search *search, Folder *folder, const Query *query, GError **error)
{
    Sieve sieve = {span_of(LINE_START), NULL, collect, search, query->period};
    g_autoptr(GString) needle = g_string_new("\":");
    if (*query->text) {
        text_append_json(needle, span_of(query->text));
        sieve.needle = (Span){needle->str, needle->len - 1};
        sieve.counts = is_whole_name;
    }
    return chronicle_sift(folder, &sieve, error);
}

static char *identify(const Hit *hit)
{
    return g_strdup_printf("%s/%" PRIu64 "/%s", hit->file, hit->ordinal, hit->destination);
}

/* The journal lags the history by up to a checkpoint, so both may tell of one message. */
static void add_unless_filed(GPtrArray *hits, const GPtrArray *unfiled, const GPtrArray *filed)
{
    g_autoptr(GHashTable) newest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = filed->len; i > 0 && unfiled->len > 0; i--)
        g_hash_table_insert(newest, identify(filed->pdata[i - 1]), filed->pdata[i - 1]);
    for (unsigned i = 0; i < unfiled->len; i++) {
        Hit *hit = unfiled->pdata[i];
        g_autofree char *id = identify(hit);
        const Hit *twin =
            hit->whereabouts->place == PLACE_BACKUP ? g_hash_table_lookup(newest, id) : NULL;
        if (!twin || twin->time + SECOND <= hit->time)
            g_ptr_array_add(hits, hit_ref(hit));
    }
}

static int64_t rank_of(const Hit *hit)
{
    return hit->fate == FATE_WAITING ? NEVER : hit->time;
}

static int compare_hits(const void *a, const void *b)
{
    int64_t first = rank_of(*(Hit *const *)a), second = rank_of(*(Hit *const *)b);
    return (first < second) - (first > second);
}

/* The queue comes first, as a message that leaves it meanwhile is then met in the history. */
static void search_connection(Trail *trail, const char *connection, const Query *query)
{
    g_autoptr(GPtrArray) unfiled = hits_new();
    Search search = {connection, query->limit, 0, hits_new()};
    if (trail->has_more)
        search.too_old = rank_of(trail->hits->pdata[query->limit - 1]);
    g_autoptr(GError) error = NULL;
    Folder folder;
    if (chronicle_open(&folder, connection, &error)) {
        if (!unfiled_search(&folder, connection, query, unfiled, &error))
            chronicle_note_trouble(&trail->trouble, connection, &error);
        search_history(&search, &folder, query, &error);
    }
    if (error)
        chronicle_note_trouble(&trail->trouble, connection, &error);
    folder_close(&folder);

    add_unless_filed(trail->hits, unfiled, search.filed);
    g_ptr_array_extend_and_steal(trail->hits, search.filed);
    g_ptr_array_sort(trail->hits, compare_hits);
    if (trail->hits->len > query->limit) {
        g_ptr_array_set_size(trail->hits, (int)query->limit);
        trail->has_more = true;
    }
}

Trail *trace_search(const char *const *connections, const Query *query)
{
    g_autofree char *text = span_dup(span_trim(span_of(query->text)));
    Query trimmed = {text, query->period, query->limit};
    Trail *trail = g_new0(Trail, 1);
    trail->hits = hits_new();
    for (; *connections; connections++)
        search_connection(trail, *connections, &trimmed);
    return trail;
}

void trail_free(Trail *trail)
{
    g_ptr_array_unref(trail->hits);
    g_free(trail->trouble);
    g_free(trail);
}

Hit *trace_reopen(const char *connection, const char *bookmark, GError **error)
{
    g_autoptr(GPtrArray) found = hits_new();
    guint64 offset = 0;
    Folder folder;
    if (chronicle_open(&folder, connection, NULL) &&
        folder_open_place(&folder, PLACE_HISTORY, NULL) &&
        strspn(bookmark, "0123456789-") == DAY_LENGTH && bookmark[DAY_LENGTH] == '.' &&
        g_ascii_string_to_unsigned(bookmark + DAY_LENGTH + 1, 10, 0, INT64_MAX / 2, &offset,
                                   NULL)) {
        g_autofree char *day = g_strndup(bookmark, DAY_LENGTH);
        AUTO_CLOSE int fd = chronicle_open_day(&folder, day);
        Search search = {connection, 1, 0, found};
        if (fd >= 0)
            chronicle_visit_line(fd, day, offset, &(Sieve){.visit = collect, .context = &search});
    }
    folder_close(&folder);
    if (found->len > 0)
        return hit_ref(found->pdata[0]);
    fail(error, "the history has no such line; it may have been pruned");
    return NULL;
}
