#include "report/journey.h"

#include "report/crossing.h"
#include "report/glance.h"

#include <inttypes.h>

/* Only a damaged history has a longer chain. */
#define DEEPEST 64

typedef struct {
    const char *const *connections;
    Reach reach;
    Journeys *journeys;
    GPtrArray *hits;      /* all that are known; it grows */
    GHashTable *arrivals; /* lists of those, by the name of the hand-over that brought them */
    GHashTable *senders;  /* the one that made each hand-over, by its name */
    GHashTable *routers; /* lists of connections, by the target that they name; NULL until needed */
    GHashTable *listed;
} Atlas;

static GHashTable *lists_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

/* Takes the key. */
static void lists_add(GHashTable *lists, char *key, const void *item)
{
    GPtrArray *list = g_hash_table_lookup(lists, key);
    if (list)
        g_free(key);
    else
        g_hash_table_insert(lists, key, list = g_ptr_array_new());
    g_ptr_array_add(list, (void *)item);
}

static char *name_of(Handover handover)
{
    return g_strdup_printf("%" PRIu64 " %s", handover.number, handover.folder);
}

static void *look_up(GHashTable *table, Handover handover)
{
    g_autofree char *name = name_of(handover);
    return g_hash_table_lookup(table, name);
}

static Handover arrival_of(const Hit *hit)
{
    return (Handover){hit->connection, hit->received};
}

static void learn(Atlas *atlas, const GPtrArray *hits)
{
    for (unsigned i = 0; i < hits->len; i++) {
        Hit *hit = hits->pdata[i];
        g_ptr_array_add(atlas->hits, hit_ref(hit));
        if (hit->received)
            lists_add(atlas->arrivals, name_of(arrival_of(hit)), hit);
        for (unsigned j = 0; j < hit->onward_count; j++)
            g_hash_table_insert(atlas->senders, name_of(hit->onward[j]), hit);
    }
}

/* Arrays of Crossing, by their folder. */
static GHashTable *errands_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static void errands_add(GHashTable *errands, Handover handover, int64_t near)
{
    GArray *crossings = g_hash_table_lookup(errands, handover.folder);
    if (!crossings) {
        crossings = g_array_new(false, false, sizeof(Crossing));
        g_hash_table_insert(errands, (char *)handover.folder, crossings);
    }
    g_array_append_vals(crossings, &(Crossing){handover.folder, handover.number, near, false}, 1);
}

static const GPtrArray *routers_to(Atlas *atlas, const char *target)
{
    if (!atlas->routers) {
        atlas->routers = lists_new();
        for (const char *const *path = atlas->connections; *path; path++) {
            g_autoptr(GPtrArray) targets = glance_at_targets(*path);
            for (unsigned i = 0; i < targets->len; i++)
                lists_add(atlas->routers, g_strdup(targets->pdata[i]), *path);
        }
    }
    return g_hash_table_lookup(atlas->routers, target);
}

static void find_senders(void *target, void *crossings, void *data)
{
    Atlas *atlas = data;
    const GPtrArray *routers = routers_to(atlas, target);
    g_autoptr(GPtrArray) found = hits_new();
    for (unsigned i = 0; routers && i < routers->len; i++) {
        g_autoptr(GError) error = NULL;
        if (!crossings_find_departures(crossings, routers->pdata[i], found, &error))
            chronicle_note_trouble(&atlas->journeys->trouble, routers->pdata[i], &error);
    }
    /* One message may have been met by way of two of its copies. */
    for (unsigned i = found->len; i > 0; i--) {
        const Hit *hit = found->pdata[i - 1];
        if (hit->onward_count == 0 || look_up(atlas->senders, hit->onward[0]))
            g_ptr_array_remove_index(found, i - 1);
    }
    learn(atlas, found);
}

static void find_copies(void *target, void *list, void *data)
{
    Atlas *atlas = data;
    GArray *crossings = list;
    g_autoptr(GPtrArray) found = hits_new();
    g_autoptr(GError) error = NULL;
    const char *why = "this folder has no record of it; its history may have been pruned";
    if (atlas->reach == REACH_THESE_FOLDERS && !g_strv_contains(atlas->connections, target)) {
        why = "this smm does not serve that folder, or it does not answer; try 'smm find'";
    } else if (!crossings_find_arrivals(crossings, found, &error)) {
        why = "this folder cannot be read";
        chronicle_note_trouble(&atlas->journeys->trouble, target, &error);
    }
    for (unsigned i = 0; i < crossings->len; i++) {
        const Crossing *crossing = &g_array_index(crossings, Crossing, i);
        Handover handover = {target, crossing->number};
        if (!crossing->found)
            g_ptr_array_add(found, hit_of_handover(handover, FATE_UNKNOWN, crossing->near, why));
    }
    learn(atlas, found);
}

static void ask_for_sender(const Atlas *atlas, const Hit *hit, GHashTable *errands)
{
    if (hit->received && !look_up(atlas->senders, arrival_of(hit)))
        errands_add(errands, arrival_of(hit), hit->time);
}

static void ask_for_copies(const Atlas *atlas, const Hit *hit, GHashTable *errands)
{
    for (unsigned i = 0; i < hit->onward_count; i++)
        if (!look_up(atlas->arrivals, hit->onward[i]))
            errands_add(errands, hit->onward[i], hit->time);
}

/* Step by step for all hits together, so that a folder is read once a step. */
static void explore(Atlas *atlas, void (*ask)(const Atlas *, const Hit *, GHashTable *),
                    GHFunc answer)
{
    for (unsigned done = 0, step = 0; done < atlas->hits->len && step < DEEPEST; step++) {
        g_autoptr(GHashTable) errands = errands_new();
        for (; done < atlas->hits->len; done++)
            ask(atlas, atlas->hits->pdata[done], errands);
        g_hash_table_foreach(errands, answer, atlas);
    }
}

static Hit *entry_of(const Atlas *atlas, Hit *hit)
{
    for (unsigned step = 0; step < DEEPEST; step++) {
        Hit *sender = look_up(atlas->senders, arrival_of(hit));
        if (!sender)
            break;
        hit = sender;
    }
    return hit;
}

static void list_from(Atlas *atlas, Hit *entry)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(Leg));
    g_array_append_vals(stack, &(Leg){entry, 0}, 1);
    while (stack->len > 0) {
        Leg leg = g_array_index(stack, Leg, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (!g_hash_table_add(atlas->listed, leg.hit))
            continue;
        g_array_append_vals(atlas->journeys->legs, &(Leg){hit_ref(leg.hit), leg.depth}, 1);
        for (unsigned i = leg.hit->onward_count; i > 0; i--) {
            const GPtrArray *copies = look_up(atlas->arrivals, leg.hit->onward[i - 1]);
            for (unsigned j = copies ? copies->len : 0; j > 0; j--)
                g_array_append_vals(stack, &(Leg){copies->pdata[j - 1], leg.depth + 1}, 1);
        }
    }
}

static void leg_clear(void *leg)
{
    hit_unref(((Leg *)leg)->hit);
}

Journeys *journeys_follow(const GPtrArray *hits, const char *const *connections, Reach reach)
{
    Journeys *journeys = g_new0(Journeys, 1);
    journeys->legs = g_array_new(false, false, sizeof(Leg));
    g_array_set_clear_func(journeys->legs, leg_clear);

    g_autoptr(GPtrArray) known = hits_new();
    g_autoptr(GHashTable) arrivals = lists_new();
    g_autoptr(GHashTable) senders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    Atlas atlas = {connections, reach, journeys, known, arrivals, senders, NULL, listed};
    learn(&atlas, hits);
    explore(&atlas, ask_for_sender, find_senders);
    explore(&atlas, ask_for_copies, find_copies);
    for (unsigned i = 0; i < hits->len; i++) {
        list_from(&atlas, entry_of(&atlas, hits->pdata[i]));
        list_from(&atlas, hits->pdata[i]);
    }
    g_clear_pointer(&atlas.routers, g_hash_table_unref);
    return journeys;
}

void journeys_free(Journeys *journeys)
{
    g_array_unref(journeys->legs);
    g_free(journeys->trouble);
    g_free(journeys);
}
