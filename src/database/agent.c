#include "database/agent.h"

#include "util/clock.h"

#include <pthread.h>

#define GLANCE (100 * MILLISECOND)
#define LONG_ERRAND 4096 /* bytes of values, from which other work can be done meanwhile */

struct Agent {
    int64_t timeout;
    const atomic_bool *cancelled;
    void (*meanwhile)(void *data);
    void *data;
    bool typed;
    pthread_t thread;
    Odbc *odbc;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool busy;
    bool ending;
    bool ended;
    bool left; /* nobody will join the thread, so it frees the agent */
    bool lost; /* an errand was not waited for */

    /* The errand, which is the thread's while it is busy. A copy, since the caller may leave. */
    ErrandKind kind;
    Arena arena;
    Sql sql;
    Page page;
    Diagnosis why;
    bool succeeded;
};

void page_clear(Page *page)
{
    arena_clear(&page->arena);
    g_clear_pointer(&page->cells, g_array_unref);
    *page = (Page){0};
}

static void destroy(Agent *agent)
{
    page_clear(&agent->page);
    arena_clear(&agent->arena);
    pthread_cond_destroy(&agent->changed);
    pthread_mutex_destroy(&agent->lock);
    g_free(agent);
}

static bool run_errand(Agent *agent)
{
    agent->page.cells = g_array_new(false, false, sizeof(Cell));
    switch (agent->kind) {
    case ERRAND_CONNECT:
        agent->odbc = odbc_connect(agent->sql.text, agent->timeout, agent->typed, &agent->why);
        explicit_bzero((char *)agent->sql.text, strlen(agent->sql.text));
        return agent->odbc != NULL;
    case ERRAND_RUN:
        return odbc_run(agent->odbc, agent->sql, &agent->page, &agent->why);
    case ERRAND_STREAM:
        return odbc_stream(agent->odbc, agent->sql.text, PAGE_BYTES, &agent->page, &agent->why);
    default:
        odbc_end_stream(agent->odbc);
        return true;
    }
}

static void *serve(void *data)
{
    Agent *agent = data;
    pthread_mutex_lock(&agent->lock);
    while (!agent->ending) {
        if (!agent->busy) {
            pthread_cond_wait(&agent->changed, &agent->lock);
            continue;
        }
        pthread_mutex_unlock(&agent->lock);
        agent->succeeded = run_errand(agent);
        arena_clear(&agent->arena);
        pthread_mutex_lock(&agent->lock);
        agent->busy = false;
        pthread_cond_signal(&agent->changed);
    }
    pthread_mutex_unlock(&agent->lock);
    g_clear_pointer(&agent->odbc, odbc_close);

    pthread_mutex_lock(&agent->lock);
    agent->ended = true;
    bool left = agent->left;
    pthread_cond_signal(&agent->changed);
    pthread_mutex_unlock(&agent->lock);
    if (left)
        destroy(agent);
    return NULL;
}

Agent *agent_new(const DbOptions *options, bool typed)
{
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){.timeout = options->timeout,
                     .cancelled = options->cancelled,
                     .meanwhile = options->meanwhile,
                     .data = options->data,
                     .typed = typed,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&agent->thread, NULL, serve, agent) == 0)
        return agent;
    destroy(agent);
    return NULL;
}

static void wait_until(Agent *agent, int64_t time)
{
    struct timespec until = {time / SECOND, time % SECOND * 1000};
    pthread_cond_clockwait(&agent->changed, &agent->lock, CLOCK_MONOTONIC, &until);
}

void agent_free(Agent *agent)
{
    int64_t deadline = g_get_monotonic_time() + SECOND / 2;
    pthread_t thread = agent->thread;
    pthread_mutex_lock(&agent->lock);
    agent->ending = true;
    pthread_cond_signal(&agent->changed);
    while (!agent->ended && g_get_monotonic_time() < deadline)
        wait_until(agent, deadline);
    bool left = agent->left = !agent->ended;
    pthread_mutex_unlock(&agent->lock);
    if (left) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    destroy(agent);
}

static Sql copy_of(Sql sql, Arena *arena)
{
    Cell *values = ARENA_NEW(arena, Cell, sql.count);
    for (size_t i = 0; i < sql.count; i++)
        values[i] = (Cell){sql.values[i].kind, arena_span(arena, sql.values[i].bytes)};
    return (Sql){sql.text ? arena_copy(arena, sql.text, strlen(sql.text) + 1) : NULL, values,
                 sql.count};
}

static size_t size_of(Sql sql)
{
    size_t size = 0;
    for (size_t i = 0; i < sql.count; i++)
        size += sql.values[i].bytes.length;
    return size;
}

static bool is_cancelled(const Agent *agent)
{
    return agent->cancelled && *agent->cancelled;
}

AgentResult agent_send(Agent *agent, ErrandKind kind, Sql sql, Page *page, Diagnosis *why)
{
    agent->lost |= is_cancelled(agent);
    if (agent->lost)
        return AGENT_LEFT;
    agent->kind = kind;
    agent->sql = copy_of(sql, &agent->arena);

    pthread_mutex_lock(&agent->lock);
    agent->busy = true;
    pthread_mutex_unlock(&agent->lock);
    pthread_cond_signal(&agent->changed);
    if (agent->meanwhile && size_of(sql) >= LONG_ERRAND)
        agent->meanwhile(agent->data);

    int64_t deadline = g_get_monotonic_time() + agent->timeout;
    pthread_mutex_lock(&agent->lock);
    while (agent->busy && !is_cancelled(agent) && g_get_monotonic_time() < deadline)
        wait_until(agent, g_get_monotonic_time() + GLANCE);
    agent->lost = agent->ending = agent->busy;
    pthread_mutex_unlock(&agent->lock);
    if (agent->lost)
        return AGENT_LEFT;

    if (!agent->succeeded) {
        *why = agent->why;
        page_clear(&agent->page);
        return AGENT_FAILED;
    }
    *page = agent->page;
    agent->page = (Page){0};
    return AGENT_DONE;
}
