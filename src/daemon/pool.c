#include "daemon/pool.h"

#include "daemon/process.h"
#include "util/clock.h"

#define IDLE_TIME (2 * SECOND)
#define PAUSE_WHEN_FULL (50 * MILLISECOND)

static const struct {
    unsigned places;
    int64_t youth;
} admission[PRIORITIES] = {
    [PRIORITY_EVENT] = {8, 200 * MILLISECOND},
    [PRIORITY_DUE] = {8, 200 * MILLISECOND},
    [PRIORITY_SCAN] = {1, 10 * MILLISECOND},
};

struct Pool {
    void (*wake)(void *data);
    void *data;

    GMutex lock;
    GQueue waiting[PRIORITIES];
    GQueue young[PRIORITIES]; /* oldest first */
    GQueue finished;
    unsigned running;
    unsigned limit;

    GQueue idle;    /* the latest first, so that spare workers run out their time */
    GQueue retired; /* still to be joined */
};

typedef struct {
    Pool *pool;
    GThread *thread;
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
    return oldest && young->length >= admission[priority].places ? oldest->old_at : now;
}

/* The task that may start now; or NULL, and when to ask again. */
static Task *choose_task(Pool *pool, int64_t *again_at)
{
    int64_t now = g_get_monotonic_time();
    *again_at = NEVER;
    for (Priority priority = 0; priority < PRIORITIES; priority++) {
        int64_t start = next_start(pool, priority, now);
        if (start <= now)
            return g_queue_peek_head(&pool->waiting[priority]);
        *again_at = MIN(*again_at, start);
    }
    return NULL;
}

static void assign(Worker *worker, Task *task)
{
    worker->task = task;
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
    int64_t again_at;
    Task *next = choose_task(pool, &again_at);
    if (next)
        assign(worker, next);
    else
        g_queue_push_head(&pool->idle, worker);

    /* While scans are waiting the owner comes by on its timer, and takes many at a time. */
    if (task->priority != PRIORITY_SCAN || g_queue_is_empty(&pool->waiting[PRIORITY_SCAN]))
        pool->wake(pool->data);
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
    while (await_task(worker))
        run_task(worker);
    if (!worker->dismissed) {
        g_queue_remove(&pool->idle, worker);
        g_queue_push_tail(&pool->retired, worker);
        pool->wake(pool->data);
    }
    g_mutex_unlock(&pool->lock);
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

Pool *pool_new(void (*wake)(void *data), void *data)
{
    Pool *pool = g_new0(Pool, 1);
    pool->wake = wake;
    pool->data = data;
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
