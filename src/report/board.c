#include "report/board.h"

#include "report/walk.h"
#include "util/clock.h"
#include "util/locked.h"

#include <pthread.h>
#include <time.h>

#define SEARCH_INTERVAL (15 * SECOND)
#define PATIENCE (3 * SECOND)
#define TICK (100 * MILLISECOND)

#define HANGS "the folder does not answer; check its disk or mount"

enum {
    USUAL_READERS = 2,
    MOST_READERS = 1024,
};

/* One connection. Counted references. */
typedef struct {
    char *path;
    Facts *facts;
    int64_t read_at; /* when the reading of those began, on the monotonic clock */
    bool queued;

    /* While it is read. A thread that uses the processor is counting, and does not hang. */
    bool running;
    clockid_t clock;
    struct timespec used;
    int64_t stirred_at;
} Slot;

/* One walk over the roots, on a thread of its own. */
typedef struct {
    Board *board;
    char *at;
    int64_t stirred_at;
} Search;

/* Each thread holds a reference. */
struct Board {
    GMutex lock;
    GCond changed;
    char **roots;

    GHashTable *slots;   /* by path */
    GPtrArray *troubles; /* Facts of the places that could not be searched */
    GHashTable *hanging; /* the paths at which abandoned searches are stuck */
    Search *search;      /* the one that counts, or NULL */
    int64_t search_due_at;

    GQueue queue; /* of Slot */
    unsigned readers;
    uint64_t readings;
    unsigned threads;
    GPtrArray *ended; /* threads to join */
};

static void slot_clear(void *data)
{
    Slot *slot = data;
    g_free(slot->path);
    g_clear_pointer(&slot->facts, facts_unref);
}

static void slot_unref(void *slot)
{
    g_atomic_rc_box_release_full(slot, slot_clear);
}

static GHashTable *slots_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, slot_unref);
}

static GPtrArray *facts_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)facts_unref);
}

Board *board_new(const char *const *roots)
{
    Board *board = g_atomic_rc_box_new0(Board);
    g_mutex_init(&board->lock);
    g_cond_init(&board->changed);
    board->roots = g_strdupv((char **)roots);
    board->slots = slots_new();
    board->troubles = facts_array_new();
    board->hanging = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    board->ended = g_ptr_array_new_with_free_func((GDestroyNotify)g_thread_unref);
    return board;
}

static void board_clear(void *data)
{
    Board *board = data;
    g_strfreev(board->roots);
    g_hash_table_unref(board->slots);
    g_ptr_array_unref(board->troubles);
    g_hash_table_unref(board->hanging);
    g_ptr_array_unref(board->ended);
    g_cond_clear(&board->changed);
    g_mutex_clear(&board->lock);
}

static void join_ended(Board *board)
{
    while (board->ended->len > 0)
        g_thread_join(g_ptr_array_steal_index_fast(board->ended, 0));
}

/* The caller holds a reference, so the one that is given back is never the last. */
static bool start_thread(Board *board, GThreadFunc run, void *data)
{
    join_ended(board);
    g_atomic_rc_box_acquire(board);
    bool started = g_thread_try_new("smm-board", run, data, NULL) != NULL;
    if (!started)
        g_atomic_rc_box_release(board);
    board->threads += started;
    return started;
}

/* Also unlocks. */
static void *end_thread(Board *board)
{
    board->threads--;
    g_ptr_array_add(board->ended, g_thread_self());
    g_cond_broadcast(&board->changed);
    g_mutex_unlock(&board->lock);
    g_atomic_rc_box_release_full(board, board_clear);
    return NULL;
}

void board_free(Board *board)
{
    g_mutex_lock(&board->lock);
    g_queue_clear_full(&board->queue, slot_unref);
    int64_t until = g_get_monotonic_time() + TICK;
    while (board->threads > 0 && g_cond_wait_until(&board->changed, &board->lock, until))
        continue;
    join_ended(board);
    g_mutex_unlock(&board->lock);
    g_atomic_rc_box_release_full(board, board_clear);
}

static bool may_enter(void *context, const char *path)
{
    Search *search = context;
    Board *board = search->board;
    LOCKED(board);
    if (board->search != search || g_hash_table_contains(board->hanging, path))
        return false;
    g_free(search->at);
    search->at = g_strdup(path);
    search->stirred_at = g_get_monotonic_time();
    return true;
}

static void adopt(Board *board, const Inventory *inventory)
{
    g_autoptr(GHashTable) old = board->slots;
    board->slots = slots_new();
    for (unsigned i = 0; i < inventory->connections->len; i++) {
        const char *path = inventory->connections->pdata[i];
        Slot *slot = g_hash_table_lookup(old, path);
        slot = slot ? g_atomic_rc_box_acquire(slot) : g_atomic_rc_box_new0(Slot);
        if (!slot->path)
            slot->path = g_strdup(path);
        g_hash_table_insert(board->slots, slot->path, slot);
    }
    g_ptr_array_set_size(board->troubles, 0);
    for (unsigned i = 0; i < inventory->troubles->len; i++) {
        const char *path = inventory->troubled->pdata[i];
        const char *sentence = inventory->troubles->pdata[i];
        g_ptr_array_add(board->troubles, facts_unreadable(path, sentence + strlen(path) + 2));
    }
}

static void *run_search(void *data)
{
    g_autofree Search *search = data;
    Board *board = search->board;
    g_autoptr(Inventory) inventory =
        walk_roots_with_gate((const char *const *)board->roots, may_enter, search);
    g_mutex_lock(&board->lock);
    if (board->search == search) {
        adopt(board, inventory);
        board->search = NULL;
        board->search_due_at = g_get_monotonic_time() + SEARCH_INTERVAL;
    } else {
        g_hash_table_remove(board->hanging, search->at);
        board->search_due_at = 0;
    }
    g_free(search->at);
    return end_thread(board);
}

static void await_change(Board *board)
{
    g_cond_wait_until(&board->changed, &board->lock, g_get_monotonic_time() + TICK);
}

/* A search that hangs is left behind, and the next goes round the place. */
static void search_if_due(Board *board)
{
    for (int64_t now; (now = g_get_monotonic_time()) >= board->search_due_at;) {
        Search *search = board->search;
        if (search && search->at && now - search->stirred_at > PATIENCE) {
            g_hash_table_add(board->hanging, g_strdup(search->at));
            search = NULL;
        }
        if (!search) {
            board->search = g_memdup2(&(Search){board, NULL, now}, sizeof *search);
            if (!start_thread(board, run_search, board->search)) {
                g_clear_pointer(&board->search, g_free);
                return;
            }
        }
        await_change(board);
    }
}

/* Unlocks meanwhile. */
static void read_next(Board *board)
{
    Slot *slot = g_queue_pop_head(&board->queue);
    int64_t start = slot->stirred_at = g_get_monotonic_time();
    slot->queued = false;
    slot->running = true;
    pthread_getcpuclockid(pthread_self(), &slot->clock);
    g_mutex_unlock(&board->lock);
    Facts *facts = facts_read(slot->path, slot->facts);
    g_mutex_lock(&board->lock);
    g_clear_pointer(&slot->facts, facts_unref);
    slot->facts = facts;
    slot->read_at = start;
    slot->running = false;
    board->readings++;
    slot_unref(slot);
}

static void *run_reader(void *data)
{
    Board *board = data;
    g_mutex_lock(&board->lock);
    while (board->queue.length > 0)
        read_next(board);
    board->readers--;
    return end_thread(board);
}

static void add_readers(Board *board, unsigned wanted)
{
    wanted = MIN(MIN(wanted, MOST_READERS), board->readers + board->queue.length);
    while (board->readers < wanted && start_thread(board, run_reader, board))
        board->readers++;
    if (board->readers == 0 && board->queue.length > 0)
        read_next(board);
}

static bool hangs(Slot *slot)
{
    if (!slot->running)
        return false;
    int64_t now = g_get_monotonic_time();
    struct timespec used;
    if (clock_gettime(slot->clock, &used) == 0 &&
        (used.tv_sec != slot->used.tv_sec || used.tv_nsec != slot->used.tv_nsec)) {
        slot->used = used;
        slot->stirred_at = now;
    }
    return now - slot->stirred_at > PATIENCE;
}

/* Has the slot read unless it is fresh or hangs, and returns whether it is either. */
static bool ask_for(Board *board, Slot *slot, int64_t since)
{
    if ((slot->facts && slot->read_at >= since) || hangs(slot))
        return true;
    if (!slot->queued && !slot->running) {
        slot->queued = true;
        g_queue_push_tail(&board->queue, g_atomic_rc_box_acquire(slot));
    }
    return false;
}

static unsigned ask_for_all(Board *board, const GPtrArray *slots, int64_t since)
{
    unsigned missing = 0;
    for (unsigned i = 0; i < slots->len; i++)
        missing += !ask_for(board, slots->pdata[i], since);
    return missing;
}

/* While no reading ends, more readers get past the folders that hang, until no more can be had. */
static void refresh(Board *board, const GPtrArray *slots, int64_t since)
{
    unsigned wanted = USUAL_READERS;
    int64_t progress_at = g_get_monotonic_time();
    while (ask_for_all(board, slots, since) > 0) {
        uint64_t readings = board->readings;
        unsigned readers = board->readers;
        add_readers(board, wanted);
        int64_t now = g_get_monotonic_time();
        if (board->queue.length == 0 || board->readers > readers || wanted == USUAL_READERS)
            progress_at = now;
        if (now - progress_at > PATIENCE)
            return;
        await_change(board);
        wanted =
            board->readings == readings ? 2 * MAX(board->readers, USUAL_READERS) : USUAL_READERS;
    }
}

static Facts *facts_of_hanging(const char *path)
{
    Facts *facts = facts_unreadable(path, HANGS);
    facts->hangs = true;
    return facts;
}

static Facts *facts_in(const Slot *slot, int64_t since)
{
    return slot->facts && slot->read_at >= since ? facts_ref(slot->facts)
                                                 : facts_of_hanging(slot->path);
}

GPtrArray *board_read(Board *board, int64_t freshness)
{
    int64_t since = g_get_monotonic_time() - freshness;
    LOCKED(board);
    search_if_due(board);
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(slot_unref);
    GHashTableIter each;
    g_hash_table_iter_init(&each, board->slots);
    for (void *slot; g_hash_table_iter_next(&each, NULL, &slot);)
        g_ptr_array_add(slots, g_atomic_rc_box_acquire(slot));

    GPtrArray *all = facts_array_new();
    for (unsigned i = 0; i < board->troubles->len; i++)
        g_ptr_array_add(all, facts_ref(board->troubles->pdata[i]));
    g_hash_table_iter_init(&each, board->hanging);
    for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
        if (!g_hash_table_contains(board->slots, path))
            g_ptr_array_add(all, facts_of_hanging(path));

    refresh(board, slots, since);
    for (unsigned i = 0; i < slots->len; i++)
        g_ptr_array_add(all, facts_in(slots->pdata[i], since));
    g_ptr_array_sort(all, facts_compare);
    return all;
}

Facts *board_read_one(Board *board, const char *path)
{
    int64_t since = g_get_monotonic_time();
    LOCKED(board);
    search_if_due(board);
    Slot *slot = g_hash_table_lookup(board->slots, path);
    if (!slot)
        return NULL;
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(slot_unref);
    g_ptr_array_add(slots, g_atomic_rc_box_acquire(slot));
    refresh(board, slots, since);
    return facts_in(slot, since);
}
