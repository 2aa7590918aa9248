#include "daemon/pool.h"

#include "daemon/process.h"
#include "daemon/thread_probe.h"
#include "util/clock.h"

#define IDLE_TIME (2 * SECOND)
#define PAUSE_WHEN_FULL (50 * MILLISECOND)

/* A worker that sleeps this long at a stretch waits for something other than this machine. */
#define LONG_SLEEP (20 * MILLISECOND)

/* While tasks finish this often, running more at once would only take more memory. */
#define STANDSTILL (100 * MILLISECOND)

static const struct {
    unsigned places;
    int64_t youth;
} admission[PRIORITIES] = {
    [PRIORITY_EVENT] = {6, 500 * MILLISECOND},
    [PRIORITY_DUE] = {6, 500 * MILLISECOND},
    [PRIORITY_SCAN] = {1, 10 * MILLISECOND},
};

struct Pool {
    Waker waker;

    GMutex lock;
    GQueue waiting[PRIORITIES];
    GQueue young[PRIORITIES]; /* oldest first */
    GQueue finished;
    unsigned running;
    unsigned limit;
    int64_t look_for_sleepers_at[PRIORITIES];
    bool took_earliest;

    GQueue idle;    /* the latest first, so that spare workers run out their time */
    GQueue retired; /* still to be joined */
};

typedef struct Worker {
    Pool *pool;
    GThread *thread;
    ThreadProbe probe;
    GCond called;
    Task *task;
    bool dismissed;
} Worker;

/* A task is in one queue at most: in none while it is old, or the owner's. */
static void move_task(Task *task, GQueue *to)
{
    if (task->queue)
        g_queue_unlink(task->queue, &task->link);
    task->queue = to;
    task->link.data = task;
    if (to)
        g_queue_push_tail_link(to, &task->link);
}

static void age_sleepers(GQueue *young)
{
    GList *next;
    for (GList *link = young->head; link; link = next) {
        next = link->next;
        Task *task = link->data;
        if (!task->worker->task && thread_probe_has_slept(&task->worker->probe))
            move_task(task, NULL);
    }
}

/* When the next task of this priority may start, unless a running one finishes before that. */
static int64_t next_start(Pool *pool, Priority priority, int64_t now)
{
    if (g_queue_is_empty(&pool->waiting[priority]))
        return NEVER;

    /* A quarter of the limit is kept for events. */
    if (pool->running >= pool->limit - (priority == PRIORITY_EVENT ? 0 : pool->limit / 4))
        return now + PAUSE_WHEN_FULL;

    GQueue *young = &pool->young[priority];
    Task *oldest;
    while ((oldest = g_queue_peek_head(young)) && oldest->old_at <= now)
        move_task(oldest, NULL);
    if (!oldest || young->length < admission[priority].places)
        return now;

    int64_t *look_at = &pool->look_for_sleepers_at[priority];
    if (now >= *look_at) {
        *look_at = now + LONG_SLEEP;
        age_sleepers(young);
    }
    return young->length < admission[priority].places ? now : MIN(oldest->old_at, *look_at);
}

/* A crowd of events is served from both ends, so that one that comes after it need not wait. */
static Task *next_in_line(Pool *pool, Priority priority)
{
    GQueue *line = &pool->waiting[priority];
    if (priority != PRIORITY_EVENT || line->length <= admission[priority].places)
        return g_queue_peek_head(line);
    pool->took_earliest = !pool->took_earliest;
    return pool->took_earliest ? g_queue_peek_head(line) : g_queue_peek_tail(line);
}

/* The task that may start now; or NULL, and when to ask again. */
static Task *choose_task(Pool *pool, int64_t *again_at)
{
    int64_t now = g_get_monotonic_time();
    *again_at = NEVER;
    for (Priority priority = 0; priority < PRIORITIES; priority++) {
        int64_t start = next_start(pool, priority, now);
        if (start <= now)
            return next_in_line(pool, priority);
        *again_at = MIN(*again_at, start);
    }
    return NULL;
}

static void assign(Worker *worker, Task *task)
{
    worker->task = task;
    task->worker = worker;
    worker->pool->running++;
    task->old_at = g_get_monotonic_time() + admission[task->priority].youth;
    move_task(task, &worker->pool->young[task->priority]);
}

/* Called, and returns, with the lock held. */
static void run_task(Worker *worker)
{
    Pool *pool = worker->pool;
    Task *task = g_steal_pointer(&worker->task);
    g_mutex_unlock(&pool->lock);
    task->run(task->data);
    g_mutex_lock(&pool->lock);

    pool->running--;
    move_task(task, &pool->finished);
    pool->look_for_sleepers_at[task->priority] = g_get_monotonic_time() + STANDSTILL;
    int64_t again_at;
    Task *next = choose_task(pool, &again_at);
    if (next)
        assign(worker, next);
    else
        g_queue_push_head(&pool->idle, worker);

    /* While scans are waiting the owner comes by on its timer, and takes many at a time. */
    if (task->priority != PRIORITY_SCAN || g_queue_is_empty(&pool->waiting[PRIORITY_SCAN]))
        waker_wake(pool->waker);
}

static bool await_task(Worker *worker)
{
    int64_t deadline = g_get_monotonic_time() + IDLE_TIME;
    while (!worker->task && !worker->dismissed)
        if (!g_cond_wait_until(&worker->called, &worker->pool->lock, deadline))
            break;
    return worker->task != NULL;
}

static void *work(void *data)
{
    Worker *worker = data;
    Pool *pool = worker->pool;
    process_block_signals();

    g_mutex_lock(&pool->lock);
    worker->probe = thread_probe_self();
    while (await_task(worker))
        run_task(worker);
    if (!worker->dismissed) {
        g_queue_remove(&pool->idle, worker);
        g_queue_push_tail(&pool->retired, worker);
        waker_wake(pool->waker);
    }
    bool is_last = !worker->dismissed && pool->running == 0 && g_queue_is_empty(&pool->idle);
    g_mutex_unlock(&pool->lock);
    if (is_last)
        process_give_back_memory();
    return NULL;
}

static void worker_free(void *data)
{
    Worker *worker = data;
    if (worker->thread)
        g_thread_join(worker->thread);
    g_cond_clear(&worker->called);
    g_free(worker);
}

/* NULL if the system has no more threads to give. */
static Worker *find_worker(Pool *pool)
{
    if (!g_queue_is_empty(&pool->idle))
        return g_queue_pop_head(&pool->idle);

    Worker *worker = g_new0(Worker, 1);
    worker->pool = pool;
    g_cond_init(&worker->called);
    worker->thread = g_thread_try_new("smm-work", work, worker, NULL);
    if (worker->thread)
        return worker;
    worker_free(worker);
    return NULL;
}

Pool *pool_new(Waker waker)
{
    Pool *pool = g_new0(Pool, 1);
    pool->waker = waker;
    g_mutex_init(&pool->lock);
    return pool;
}

void pool_free(Pool *pool)
{
    g_mutex_lock(&pool->lock);
    Worker *worker;
    while ((worker = g_queue_pop_head(&pool->idle))) {
        worker->dismissed = true;
        g_cond_signal(&worker->called);
        g_queue_push_tail(&pool->retired, worker);
    }
    g_mutex_unlock(&pool->lock);

    g_queue_clear_full(&pool->retired, worker_free);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

void pool_submit(Pool *pool, Task *task, Priority priority)
{
    g_mutex_lock(&pool->lock);
    task->priority = priority;
    move_task(task, &pool->waiting[priority]);
    g_mutex_unlock(&pool->lock);
}

bool pool_hurry(Pool *pool, Task *task, Priority priority)
{
    g_mutex_lock(&pool->lock);
    bool waiting = task->queue == &pool->waiting[task->priority];
    if (waiting && priority < task->priority) {
        task->priority = priority;
        move_task(task, &pool->waiting[priority]);
    }
    g_mutex_unlock(&pool->lock);
    return waiting;
}

bool pool_is_running(Pool *pool, const Task *task)
{
    g_mutex_lock(&pool->lock);
    bool running = task->queue != &pool->waiting[task->priority] && task->queue != &pool->finished;
    g_mutex_unlock(&pool->lock);
    return running;
}

int64_t pool_dispatch(Pool *pool, unsigned limit)
{
    g_mutex_lock(&pool->lock);
    pool->limit = limit;
    int64_t again_at;
    Task *task;
    while ((task = choose_task(pool, &again_at))) {
        Worker *worker = find_worker(pool);
        if (!worker) {
            again_at = g_get_monotonic_time() + PAUSE_WHEN_FULL;
            break;
        }
        assign(worker, task);
        g_cond_signal(&worker->called);
    }
    GQueue retired = pool->retired;
    g_queue_init(&pool->retired);
    g_mutex_unlock(&pool->lock);

    g_queue_clear_full(&retired, worker_free);
    return again_at;
}

Task *pool_take_finished(Pool *pool)
{
    g_mutex_lock(&pool->lock);
    Task *task = g_queue_peek_head(&pool->finished);
    if (task)
        move_task(task, NULL);
    g_mutex_unlock(&pool->lock);
    return task;
}
