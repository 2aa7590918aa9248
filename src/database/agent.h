/* A thread that makes one connection's calls into its driver. No driver can be relied on to come
 * back: SQLCancel itself waits for a silent server, and SQLite's is unsafe from another thread. So
 * the caller waits for the agent, and can walk away; the agent then ends the connection. */
#pragma once

#include "database/odbc.h"

typedef struct Agent Agent;

typedef enum {
    ERRAND_CONNECT, /* `sql.text` is the connection string */
    ERRAND_RUN,
    ERRAND_STREAM, /* `sql.text` is NULL to go on */
    ERRAND_END_STREAM,
} ErrandKind;

typedef enum {
    AGENT_DONE,
    AGENT_FAILED, /* see the diagnosis */
    AGENT_LEFT,   /* timed out or cancelled, now or earlier */
} AgentResult;

#define PAGE_BYTES ((size_t)1 << 20)

/* NULL if no thread can be started. */
Agent *agent_new(const DbOptions *options, bool typed);
void agent_free(Agent *agent);

/* If it is done, `*page` is the caller's to clear. */
AgentResult agent_send(Agent *agent, ErrandKind kind, Sql sql, Page *page, Diagnosis *why);
void page_clear(Page *page);
