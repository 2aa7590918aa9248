#include "report/causes.h"

#include "format/outcome.h"
#include "report/hit.h"
#include "transport/gist.h"

/* Bounds the memory, should a registry never say the same thing twice. */
#define MOST_CAUSES 10000
#define OTHER_CAUSES "other causes, too many to list"

typedef struct {
    Cause cause;
    uint64_t last_message; /* that was counted, as one may have the same fault twice */
} Group;

typedef struct {
    Causes *causes;
    GHashTable *groups[FATE_REJECTED + 1]; /* by their words */
    const char *connection;
    Folder folder;
    Settings *settings; /* loaded once a message is read */
} Census;

static void cause_free(Cause *cause)
{
    hit_unref(cause->example);
    g_free(cause->words);
    g_free(cause);
}

static void count(Census *census, Hit *hit, const char *words)
{
    Causes *causes = census->causes;
    GHashTable *groups = census->groups[hit->fate];
    if (causes->causes->len >= MOST_CAUSES && !g_hash_table_contains(groups, words))
        words = OTHER_CAUSES;
    Group *group = g_hash_table_lookup(groups, words);
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){{hit->fate, g_strdup(words), 0, hit_ref(hit)}, 0};
        g_hash_table_insert(groups, group->cause.words, group);
        g_ptr_array_add(causes->causes, group);
    } else if (hit->time > group->cause.example->time) {
        hit_unref(group->cause.example);
        group->cause.example = hit_ref(hit);
    }
    uint64_t message = causes->rejected + causes->warned;
    group->cause.messages += group->last_message != message;
    group->last_message = message;
}

static GHashTable *personal_words_of(Census *census, const Hit *hit)
{
    bool is_original = false;
    if (!census->settings)
        census->settings = settings_load(census->connection);
    g_autofree char *message =
        hit_read_message(hit, &census->folder, census->settings, &is_original);
    return gist_personal_words(message);
}

static void count_own_reason(Census *census, Hit *hit)
{
    g_autofree char *reason = reason_without_detail(hit->reason);
    g_autoptr(GHashTable) personal =
        gist_quotation(reason).length > 0 ? personal_words_of(census, hit) : NULL;
    g_autoptr(GString) words = g_string_new(NULL);
    gist_append_own(words, reason, personal);
    count(census, hit, words->str);
}

static void count_remarks(Census *census, Hit *hit)
{
    g_autoptr(GHashTable) personal = personal_words_of(census, hit);
    g_auto(GStrv) remarks = gists_of_remarks(hit->reason, personal);
    for (char **remark = remarks; *remark; remark++)
        count(census, hit, *remark);
}

static bool count_line(void *context, const HistoryLine *line)
{
    Census *census = context;
    g_autoptr(Hit) hit = hit_from_line(census->connection, line);
    if (!hit || hit_is_kept_back(hit))
        return true;
    ++*(hit->fate == FATE_REJECTED ? &census->causes->rejected : &census->causes->warned);
    if (hit->whereabouts->reply.length > 0 || !hit->whereabouts->is_known)
        count_remarks(census, hit);
    else
        count_own_reason(census, hit);
    return true;
}

static bool is_not_empty(Span before G_GNUC_UNUSED, Span after)
{
    return after.data[0] != '"';
}

static int compare_causes(const void *a, const void *b)
{
    const Cause *first = *(Cause *const *)a, *second = *(Cause *const *)b;
    if (first->fate != second->fate)
        return first->fate == FATE_REJECTED ? -1 : 1;
    if (first->messages != second->messages)
        return first->messages > second->messages ? -1 : 1;
    return strcmp(first->words, second->words);
}

Causes *causes_count(const char *const *connections, Period period)
{
    Causes *causes = g_new0(Causes, 1);
    causes->causes = g_ptr_array_new_with_free_func((GDestroyNotify)cause_free);
    g_autoptr(GHashTable) warnings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) rejections = g_hash_table_new(g_str_hash, g_str_equal);
    Census census = {.causes = causes,
                     .groups = {[FATE_ACCEPTED] = warnings, [FATE_REJECTED] = rejections}};
    Sieve sieve = {span_of("\"reason\":\""), is_not_empty, count_line, &census, period};
    for (; *connections; connections++) {
        census.connection = *connections;
        g_autoptr(GError) error = NULL;
        if (!chronicle_open(&census.folder, *connections, &error) ||
            !chronicle_sift(&census.folder, &sieve, &error))
            chronicle_note_trouble(&causes->trouble, *connections, &error);
        folder_close(&census.folder);
        g_clear_pointer(&census.settings, settings_free);
    }
    g_ptr_array_sort(causes->causes, compare_causes);
    return causes;
}

void causes_free(Causes *causes)
{
    g_ptr_array_unref(causes->causes);
    g_free(causes->trouble);
    g_free(causes);
}
