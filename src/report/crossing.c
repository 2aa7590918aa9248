#include "report/crossing.h"

#include "report/unfiled.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <inttypes.h>

#define RECEIVED "\"received\":"
#define ONWARD "\"onward\":{"

typedef struct {
    const char *connection;
    const char *key; /* in a line, the numbers come after this */
    GArray *crossings;
    GHashTable *by_number;
    unsigned missing;
    GPtrArray *hits;
} Quest;

static Crossing *crossing_at(const Quest *quest, unsigned index)
{
    return &g_array_index(quest->crossings, Crossing, index);
}

static Quest quest_new(const char *connection, const char *key, GArray *crossings, GPtrArray *hits)
{
    Quest quest = {connection, key, crossings, g_hash_table_new(g_int64_hash, g_int64_equal),
                   .hits = hits};
    for (unsigned i = 0; i < crossings->len; i++) {
        Crossing *crossing = crossing_at(&quest, i);
        if (!crossing->found)
            quest.missing += g_hash_table_insert(quest.by_number, &crossing->number, crossing);
    }
    return quest;
}

static void quest_clear(Quest *quest)
{
    g_hash_table_unref(quest->by_number);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Quest, quest_clear)

static bool tick_off(Quest *quest, const char *folder, uint64_t number)
{
    Crossing *crossing = g_hash_table_lookup(quest->by_number, &number);
    if (!crossing || crossing->folder != folder)
        return false;
    quest->missing -= !crossing->found;
    crossing->found = true;
    return true;
}

static bool is_sought(Quest *quest, const Hit *hit)
{
    bool sought = tick_off(quest, hit->connection, hit->received);
    for (unsigned i = 0; i < hit->onward_count; i++)
        sought |= tick_off(quest, hit->onward[i].folder, hit->onward[i].number);
    return sought;
}

/* Spares parsing most lines. A line ends in a brace, which stops the reading of a number. */
static bool may_be_sought(const Quest *quest, Span line)
{
    const char *end = line.data + line.length;
    const char *at = memmem(line.data, line.length, quest->key, strlen(quest->key));
    while (at && (at = memchr(at, ':', (size_t)(end - at)))) {
        uint64_t number = 0;
        while (g_ascii_isdigit(*++at))
            number = number * 10 + (uint64_t)(*at - '0');
        if (g_hash_table_contains(quest->by_number, &number))
            return true;
    }
    return false;
}

static bool collect(void *context, const HistoryLine *line)
{
    Quest *quest = context;
    g_autoptr(Hit) hit =
        may_be_sought(quest, line->text) ? hit_from_line(quest->connection, line) : NULL;
    if (hit && is_sought(quest, hit))
        g_ptr_array_add(quest->hits, g_steal_pointer(&hit));
    return true;
}

/* The digits with which all the missing numbers start, after the end of a key. */
static char *needle_for(const Quest *quest)
{
    char *needle = NULL;
    for (unsigned i = 0; i < quest->crossings->len; i++) {
        if (crossing_at(quest, i)->found)
            continue;
        g_autofree char *own = g_strdup_printf("\":%" PRIu64, crossing_at(quest, i)->number);
        if (!needle)
            needle = g_strdup(own);
        size_t same = 0;
        while (needle[same] && needle[same] == own[same])
            same++;
        needle[same] = '\0';
    }
    return needle;
}

/* The two ends are mostly on one day, but an outage can put either long after the other. */
static char *take_likeliest_day(const Quest *quest, GPtrArray *days)
{
    unsigned first = 0;
    while (crossing_at(quest, first)->found)
        first++;
    ClockText near = clock_text(crossing_at(quest, first)->near);
    unsigned later = 0;
    while (later < days->len && strncmp(days->pdata[later], near.text, DAY_LENGTH) >= 0)
        later++;
    return g_ptr_array_steal_index(days, later > 0 ? later - 1 : 0);
}

static bool search_history(Quest *quest, Folder *folder, GError **error)
{
    g_autoptr(GPtrArray) days = chronicle_days(folder, 0, error);
    while (days && days->len > 0 && quest->missing > 0) {
        g_autofree char *day = take_likeliest_day(quest, days);
        g_autofree char *needle = needle_for(quest);
        Sieve sieve = {span_of(needle), .visit = collect, .context = quest};
        AUTO_CLOSE int fd = chronicle_open_day(folder, day);
        if (fd < 0 ? errno != ENOENT : !chronicle_sift_day(fd, day, &(uint64_t){0}, &sieve))
            return fail_errno(error, "cannot read history/%s.jsonl", day);
    }
    return days != NULL;
}

/* The queue comes first, as a message that leaves it meanwhile is then met in the history. */
static bool search_queue(Quest *quest, Folder *folder, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = 0; i < quest->crossings->len; i++)
        g_array_append_val(numbers, crossing_at(quest, i)->number);
    unsigned first = quest->hits->len;
    bool whole = unfiled_search_received(folder, quest->connection, numbers, quest->hits, error);
    for (unsigned i = first; i < quest->hits->len; i++)
        is_sought(quest, quest->hits->pdata[i]);
    return whole;
}

bool crossings_find_arrivals(GArray *crossings, GPtrArray *hits, GError **error)
{
    g_auto(Quest) quest =
        quest_new(g_array_index(crossings, Crossing, 0).folder, RECEIVED, crossings, hits);
    Folder folder;
    bool whole = chronicle_open(&folder, quest.connection, error) &&
                 search_queue(&quest, &folder, error) && search_history(&quest, &folder, error);
    folder_close(&folder);
    return whole;
}

bool crossings_find_departures(GArray *crossings, const char *router, GPtrArray *hits,
                               GError **error)
{
    g_auto(Quest) quest = quest_new(router, ONWARD, crossings, hits);
    Folder folder;
    bool whole = chronicle_open(&folder, router, error) && search_history(&quest, &folder, error);
    folder_close(&folder);
    return whole;
}
