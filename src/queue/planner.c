#include "queue/planner.h"

#include "util/locked.h"

enum {
    MOST_HELPERS = 3,

    /* Enough to keep the helpers busy while a lane delivers a whole batch. */
    PLACES = 256,
    MOST_BYTES = 4 * 1024 * 1024,

    LARGE = 512 * 1024, /* a tree is many times its text, so such ones are made one by one */
};

typedef struct {
    Extract extract;
    size_t size;
    size_t made; /* by a stylesheet, which can be far more */
    bool is_planned;
} Seat;

struct Planner {
    const Settings *settings;
    GThread *helpers[MOST_HELPERS];
    size_t bytes;

    GMutex lock;
    GCond changed;
    Seat seats[PLACES];
    size_t made;
    uint64_t taken, claimed, added;
    bool closing;
};

void extract_plan(Extract *extract, const Settings *settings)
{
    if (!extract->message)
        return;
    extract->copies = g_array_sized_new(false, false, sizeof(Copy), 1);
    g_array_set_clear_func(extract->copies, (GDestroyNotify)copy_clear);
    plan_copies(&settings->treatment, settings->destinations, g_steal_pointer(&extract->message),
                extract->job->name, extract->copies);
}

void extract_clear(Extract *extract)
{
    g_clear_pointer(&extract->job, job_unref);
    g_clear_pointer(&extract->message, message_free);
    g_clear_pointer(&extract->copies, g_array_unref);
}

static size_t size_made(const GArray *copies)
{
    size_t size = 0;
    for (unsigned i = 0; copies && i < copies->len; i++) {
        const Message *outgoing = g_array_index(copies, Copy, i).outgoing;
        size += outgoing ? outgoing->text->len : 0;
    }
    return size;
}

/* With the lock held: plans the next that nobody has claimed, or else waits for a change. */
static void lend_a_hand(Planner *planner)
{
    bool far_ahead = planner->claimed >= planner->taken && planner->made >= MOST_BYTES;
    if (planner->claimed == planner->added || far_ahead) {
        g_cond_wait(&planner->changed, &planner->lock);
        return;
    }
    Seat *seat = &planner->seats[planner->claimed++ % PLACES];
    g_mutex_unlock(&planner->lock);
    extract_plan(&seat->extract, planner->settings);
    g_mutex_lock(&planner->lock);
    seat->is_planned = true;
    seat->made = size_made(seat->extract.copies);
    planner->made += seat->made;
    g_cond_broadcast(&planner->changed);
}

static void *help(void *data)
{
    Planner *planner = data;
    LOCKED(planner);
    while (!planner->closing)
        lend_a_hand(planner);
    return NULL;
}

Planner *planner_new(const Settings *settings)
{
    if (!(settings->treatment.schemas || settings->treatment.stylesheet) ||
        g_get_num_processors() < 2)
        return NULL;
    Planner *planner = g_new0(Planner, 1);
    planner->settings = settings;
    g_mutex_init(&planner->lock);
    g_cond_init(&planner->changed);
    return planner;
}

void planner_free(Planner *planner)
{
    g_mutex_lock(&planner->lock);
    planner->closing = true;
    g_cond_broadcast(&planner->changed);
    g_mutex_unlock(&planner->lock);
    for (size_t i = 0; i < MOST_HELPERS; i++)
        g_clear_pointer(&planner->helpers[i], g_thread_join);
    for (size_t i = 0; i < PLACES; i++)
        extract_clear(&planner->seats[i].extract);
    g_cond_clear(&planner->changed);
    g_mutex_clear(&planner->lock);
    g_free(planner);
}

bool planner_has_room(const Planner *planner)
{
    return planner->added - planner->taken < PLACES && planner->bytes < MOST_BYTES;
}

void planner_add(Planner *planner, Extract extract)
{
    LOCKED(planner);
    uint64_t ahead = planner->added - planner->taken;
    size_t size = extract.message ? extract.message->text->len : 0;
    size = size < LARGE ? size : MOST_BYTES;
    planner->seats[planner->added++ % PLACES] = (Seat){.extract = extract, .size = size};
    planner->bytes += size;
    g_cond_broadcast(&planner->changed);
    /* One that cannot be had only leaves more to the caller. */
    if (ahead > 0 && ahead <= MOST_HELPERS && !planner->helpers[ahead - 1] &&
        ahead < g_get_num_processors())
        planner->helpers[ahead - 1] = g_thread_try_new("planner", help, planner, NULL);
}

Extract planner_take(Planner *planner)
{
    LOCKED(planner);
    if (planner->taken == planner->added)
        return (Extract){0};
    Seat *seat = &planner->seats[planner->taken++ % PLACES];
    while (!seat->is_planned)
        lend_a_hand(planner);
    Extract extract = seat->extract;
    planner->bytes -= seat->size;
    planner->made -= seat->made;
    *seat = (Seat){0};
    return extract;
}
