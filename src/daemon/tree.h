/* The roots and every folder under them, each a node that workers visit. All of this runs on the
 * supervisor's thread and touches no disk. */
#pragma once

#include "daemon/bulletin.h"
#include "daemon/pool.h"
#include "daemon/watch.h"

#include <event2/event.h>

/* A connection may lie this many folders below a root. */
#define TREE_DEPTH_LIMIT 32

typedef struct Tree Tree;

/* What a tree borrows. The watcher may be NULL. */
typedef struct {
    struct event_base *base;
    struct event *turn; /* made active when a timer has left work for the pool */
    Pool *pool;
    Watcher *watcher;
    Bulletin *bulletin;
} Services;

typedef struct {
    unsigned visiting; /* nodes whose task the pool has */
    unsigned sleeping; /* nodes with a timer set */
    unsigned connections;
    unsigned locked_out;
    unsigned roots_found;
    unsigned roots_refused; /* another daemon has them */
    bool searching;         /* false until a root is ours: no folder has been touched */
} Census;

Tree *tree_new(const char *const *roots, Services services);

/* Only after tree_stop(), when no node is being visited. */
void tree_free(Tree *tree);

Census tree_census(const Tree *tree);

/* Acts on the results of a task that came back from the pool. */
void tree_finish_visit(Task *task);

/* Acts on an event that has an owner. */
void tree_take_event(const WatchEvent *event);

typedef enum {
    SWEEP_TIMED,
    SWEEP_AFTER_LOST_EVENTS,
    SWEEP_AND_RETRY,
} Sweep;

/* Visits everything. With SERVE_ONCE, only the connections that are not finished. */
void tree_sweep(Tree *tree, Sweep sweep);

/* For SERVE_ONCE, when all is done: serves again the folders that a route has reached since they
 * were finished. Returns whether there are any. */
bool tree_follow_routes(Tree *tree);

/* Says which folders have been waiting for their disks since the call before, and which no longer
 * are. Call it before each timed sweep. */
void tree_tell_hangs(Tree *tree);

/* Says what was kept quiet while starting. */
void tree_tell_standings(Tree *tree);

/* Stops every connection, and the search. */
void tree_stop(Tree *tree);

/* For giving up: names the nodes whose visits have not returned, closes the accounts, and leaves
 * the roots to the next daemon. Exiting would not do that: the kernel keeps a process's descriptors
 * open for as long as a FUSE mount owes it an answer. */
void tree_abandon(Tree *tree);
