#include "unit.h"

#include "daemon/pool.h"
#include "util/clock.h"

enum {
    CROWD = 20,
    NO_LIMIT = 1000,
};

/* Each task says that it has started, then blocks until it gets a pass. */
static GAsyncQueue *started;
static GAsyncQueue *passes;
static Task tasks[CROWD];

static void block(void *task)
{
    g_async_queue_push(started, task);
    g_async_queue_pop(passes);
}

static void ignore_wake(G_GNUC_UNUSED void *data)
{
}

static Pool *pool_with(unsigned count, Priority priority)
{
    started = g_async_queue_new();
    passes = g_async_queue_new();
    Pool *pool = pool_new((Waker){ignore_wake, NULL});
    for (unsigned i = 0; i < count; i++) {
        tasks[i] = (Task){.run = block, .data = &tasks[i]};
        pool_submit(pool, &tasks[i], priority);
    }
    return pool;
}

static void finish(Pool *pool, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        g_async_queue_push(passes, pool);
    while (count) {
        pool_dispatch(pool, NO_LIMIT);
        if (pool_take_finished(pool))
            count--;
        else
            g_usleep(MILLISECOND);
    }
    ck_assert_ptr_null(pool_take_finished(pool));
    pool_free(pool);
}

TEST(tasks_that_hang_make_way_for_the_rest)
{
    Pool *pool = pool_with(CROWD, PRIORITY_DUE);
    while (pool_dispatch(pool, NO_LIMIT) != NEVER)
        g_usleep(10 * MILLISECOND);
    for (unsigned i = 0; i < CROWD; i++)
        ck_assert_ptr_nonnull(g_async_queue_pop(started));
    ck_assert_ptr_null(pool_take_finished(pool));
    finish(pool, CROWD);
}

TEST(the_limit_holds_and_keeps_room_for_an_event)
{
    Pool *pool = pool_with(5, PRIORITY_DUE);
    ck_assert_int_ne(pool_dispatch(pool, 4), NEVER);
    for (unsigned i = 0; i < 3; i++)
        g_async_queue_pop(started);
    ck_assert(!pool_hurry(pool, &tasks[2], PRIORITY_EVENT));
    ck_assert(pool_hurry(pool, &tasks[4], PRIORITY_EVENT));

    pool_dispatch(pool, 4);
    ck_assert_ptr_eq(g_async_queue_pop(started), &tasks[4]);
    ck_assert(pool_hurry(pool, &tasks[3], PRIORITY_EVENT));
    pool_dispatch(pool, 4);
    ck_assert(pool_hurry(pool, &tasks[3], PRIORITY_EVENT));
    finish(pool, 5);
}

TEST(an_event_after_a_crowd_does_not_wait_for_all_of_it)
{
    Pool *pool = pool_with(CROWD, PRIORITY_EVENT);
    pool_dispatch(pool, 2);
    ck_assert(pool_is_running(pool, &tasks[0]));
    ck_assert(pool_is_running(pool, &tasks[CROWD - 1]));
    finish(pool, CROWD);
}

TEST(a_worker_goes_on_to_the_most_urgent_task)
{
    Pool *pool = pool_with(3, PRIORITY_SCAN);
    pool_dispatch(pool, 1);
    ck_assert_ptr_eq(g_async_queue_pop(started), &tasks[0]);
    pool_hurry(pool, &tasks[2], PRIORITY_EVENT);
    g_async_queue_push(passes, pool);
    ck_assert_ptr_eq(g_async_queue_pop(started), &tasks[2]);
    finish(pool, 3);
}
