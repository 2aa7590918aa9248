#include "daemon/tree.h"

#include "daemon/hints.h"
#include "daemon/process.h"
#include "daemon/timer.h"
#include "daemon/visit.h"
#include "util/clock.h"
#include "util/fs.h"

#define POLL_TIME SECOND

#define NO_PRIORITY PRIORITIES

typedef struct {
    Tree *tree;
    Visit visit;
    Task task;
    struct event *timer;
    struct event *call; /* any thread may make it active */
    bool visiting;
    bool sleeping;
    Priority again; /* of the visit that is to follow this one */
    bool lingering; /* this visit was already running at the last look for hangs */
    bool hung;

    /* Its parent holds a node, and so does each root that leads to it. Without holders it goes. */
    unsigned holders;
    GPtrArray *children;
    unsigned depth; /* 0 for a root's name, 1 for the folder that it leads to */
    int error;      /* of the last sighting */
    bool refused;   /* a root that another daemon has */

    Account account;
    bool stopping;
    uint64_t unlocks_seen;
} Node;

struct Tree {
    Services services;
    GPtrArray *roots;
    GHashTable *folders;    /* by real path */
    GHashTable *locked_out; /* a set of nodes */
    uint64_t unlocks;       /* how many connections we have let go of */
    Census census;
    bool stopping;
    bool said_too_deep;
    bool said_too_many;
};

static bool serves_once(const Tree *tree)
{
    return tree->services.bulletin->mode == SERVE_ONCE;
}

static bool is_wanted(const Node *node)
{
    return node->holders > 0 && !node->tree->stopping;
}

/* Scheduling */

static void sleep_until(Node *node, int64_t time)
{
    if (node->sleeping)
        node->tree->census.sleeping--;
    node->sleeping = time != NEVER;
    if (node->sleeping)
        node->tree->census.sleeping++;
    timer_set(node->timer, time);
}

static void schedule(Node *node, Priority priority)
{
    Pool *pool = node->tree->services.pool;
    if (node->visiting) {
        if (!pool_hurry(pool, &node->task, priority))
            node->again = MIN(node->again, priority);
        return;
    }
    node->visiting = true;
    node->tree->census.visiting++;
    node->again = NO_PRIORITY;
    node->lingering = false;
    node->visit.is_last = node->stopping;
    node->unlocks_seen = node->tree->unlocks;
    pool_submit(pool, &node->task, priority);
}

static void nudge(Node *node, unsigned nudges, Priority priority)
{
    if (node->visit.connection)
        connection_nudge(node->visit.connection, nudges);
    schedule(node, priority);
}

static void on_timer(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Node *node = data;
    sleep_until(node, NEVER);
    schedule(node, PRIORITY_DUE);
    event_active(node->tree->services.turn, 0, 0);
}

static void call(void *data)
{
    const Node *node = data;
    event_active(node->call, 0, 0);
}

static void on_call(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Node *node = data;
    if (node->visit.connection)
        schedule(node, PRIORITY_EVENT);
    event_active(node->tree->services.turn, 0, 0);
}

/* The life of a connection */

static void open_connection(Node *node)
{
    const Services *services = &node->tree->services;
    node->visit.connection =
        connection_new(node->visit.path, services->bulletin->mode, (Waker){call, node});
    node->visit.request_watch = watch_new(services->watcher, WATCH_REQUESTS, node);
    node->visit.served = false;
    node->tree->census.connections++;
}

/* A single run lets go of each connection as it goes. A daemon asks again at each scan. */
static bool has_room_for_connection(Tree *tree)
{
    if (serves_once(tree) || tree->census.connections < process_connection_limit())
        return true;
    if (!tree->said_too_many)
        bulletin_say(tree->services.bulletin,
                     "the limit on open files allows only %u connections, and the others are not "
                     "served; raise it (ulimit -Hn, or LimitNOFILE for systemd) and restart smm",
                     process_connection_limit());
    tree->said_too_many = true;
    return false;
}

static void stop_connection(Node *node)
{
    if (node->stopping)
        return;
    node->stopping = true;
    nudge(node, NUDGE_STOP, PRIORITY_EVENT);
}

/* A connection that was renamed is locked out by its former self until that has closed. */
static void retry_locked_out(Tree *tree)
{
    tree->unlocks++;
    GHashTableIter nodes;
    void *node;
    g_hash_table_iter_init(&nodes, tree->locked_out);
    while (g_hash_table_iter_next(&nodes, &node, NULL))
        nudge(node, NUDGE_SCAN, PRIORITY_DUE);
}

static void close_connection(Node *node)
{
    Tree *tree = node->tree;
    bool had_lock = !g_hash_table_remove(tree->locked_out, node) && node->account.seen;
    g_clear_pointer(&node->visit.connection, connection_free);
    g_clear_pointer(&node->visit.request_watch, watch_free);
    bulletin_close(tree->services.bulletin, node->visit.path, &node->account);
    node->stopping = false;
    tree->census.connections--;
    if (had_lock && !tree->stopping && !serves_once(tree))
        retry_locked_out(tree);
}

/* The life of a node */

static Node *node_new(Tree *tree, const char *path, unsigned depth)
{
    Node *node = g_new0(Node, 1);
    node->tree = tree;
    node->depth = depth;
    node->visit.path = g_strdup(path);
    node->visit.claim = -1;
    node->task = (Task){.run = visit_run, .data = &node->visit};
    node->timer = evtimer_new(tree->services.base, on_timer, node);
    node->call = event_new(tree->services.base, -1, 0, on_call, node);
    return node;
}

static void node_free(void *data)
{
    Node *node = data;
    sleep_until(node, NEVER);
    event_free(node->timer);
    event_free(node->call);
    watch_free(node->visit.folder_watch);
    sighting_clear(&node->visit.sighting);
    fs_close(&node->visit.claim);
    g_free(node->visit.path);
    g_free(node);
}

static void release_children(Node *node)
{
    g_clear_pointer(&node->children, g_ptr_array_unref);
}

/* Takes a node that is not wanted one step nearer its end. It may be freed. */
static void wind_down(Node *node)
{
    release_children(node);
    if (node->visit.connection)
        stop_connection(node);
    else if (!node->visiting && !node->visit.is_root)
        g_hash_table_remove(node->tree->folders, node->visit.path);
}

static void release(void *data)
{
    Node *node = data;
    if (--node->holders == 0)
        wind_down(node);
}

static Node *hold(Tree *tree, const char *path, unsigned depth)
{
    Node *node = g_hash_table_lookup(tree->folders, path);
    if (!node) {
        node = node_new(tree, path, depth);
        node->visit.folder_watch = watch_new(tree->services.watcher, WATCH_FOLDER, node);
        g_hash_table_insert(tree->folders, node->visit.path, node);
    }
    node->depth = MIN(node->depth, depth);
    if (node->holders++ == 0) {
        node->visit.must_list = true;
        schedule(node, PRIORITY_DUE);
    }
    return node;
}

/* The results of a sighting */

static void adopt_subfolders(Node *node, const GPtrArray *paths)
{
    Tree *tree = node->tree;
    if (node->depth > TREE_DEPTH_LIMIT) {
        if (paths->len && !tree->said_too_deep) {
            tree->said_too_deep = true;
            bulletin_say(
                tree->services.bulletin,
                "%s: not searched further, as it is %d folders below its root; name it as a "
                "root if there are connections in it",
                node->visit.path, TREE_DEPTH_LIMIT);
        }
        return;
    }

    /* The new ones are held before the old ones are released, so those that stay feel nothing. */
    GPtrArray *children = g_ptr_array_new_full(paths->len, release);
    for (unsigned i = 0; i < paths->len; i++)
        g_ptr_array_add(children, hold(tree, paths->pdata[i], node->depth + 1));
    release_children(node);
    node->children = children;
}

static void report_sighting_error(Node *node)
{
    const Sighting *sighting = &node->visit.sighting;
    Bulletin *bulletin = node->tree->services.bulletin;
    bool is_news = sighting->error && sighting->error != node->error;
    node->error = sighting->error;
    if (!is_news)
        return;
    g_autofree char *why = sighting_explain(sighting, node->visit.is_root);
    if (node->visit.is_root)
        bulletin_complain(bulletin, ENDING_SETUP_PROBLEM, "%s: %s%s", node->visit.path, why,
                          serves_once(node->tree) ? "" : "; waiting for it");
    else if (sighting->found == FOUND_ERROR)
        bulletin_complain(bulletin, node->depth == 1 ? ENDING_SETUP_PROBLEM : ENDING_LEFTOVERS,
                          "%s: %s", node->visit.path, why);
}

/* No event tells of a missing root's coming, nor, while our claim holds it open, of an empty one's
 * removal. */
static bool needs_polling(const Node *node)
{
    bool is_empty_root = node->depth == 1 && node->children && node->children->len == 0;
    return is_empty_root || node->visit.sighting.found == FOUND_NOTHING;
}

static void take_sighting(Node *node)
{
    Sighting *sighting = &node->visit.sighting;
    Bulletin *bulletin = node->tree->services.bulletin;
    report_sighting_error(node);
    if (!bulletin->near_miss)
        bulletin->near_miss = g_steal_pointer(&sighting->near_miss);

    switch (sighting->found) {
    case FOUND_SUBFOLDERS:
        adopt_subfolders(node, sighting->subfolders);
        break;
    case FOUND_CONNECTION:
        release_children(node);
        if (!has_room_for_connection(node->tree))
            break;
        open_connection(node);
        node->again = MIN(node->task.priority, PRIORITY_DUE);
        break;
    case FOUND_NOTHING:
        release_children(node);
        break;
    case FOUND_NO_CHANGE:
    case FOUND_ERROR: /* the connections below may be well */
        break;
    }
    if (!serves_once(node->tree) && needs_polling(node))
        sleep_until(node, g_get_monotonic_time() + POLL_TIME);
}

/* Nothing is touched until one of the roots proves to have no other daemon. */
static void take_root_sighting(Node *root)
{
    Tree *tree = root->tree;
    root->refused = !root->visit.claimed;
    if (!tree->census.searching && !root->refused) {
        tree->census.searching = true;
        for (unsigned i = 0; i < tree->roots->len; i++)
            if (((Node *)tree->roots->pdata[i])->refused)
                schedule(tree->roots->pdata[i], PRIORITY_DUE);
    }
    if (tree->census.searching)
        take_sighting(root);
}

/* The results of serving */

static void note_lock(Node *node)
{
    Tree *tree = node->tree;
    if (node->visit.report.standing != STANDING_LOCKED_OUT) {
        g_hash_table_remove(tree->locked_out, node);
        return;
    }
    g_hash_table_add(tree->locked_out, node);
    if (node->unlocks_seen != tree->unlocks) {
        connection_nudge(node->visit.connection, NUDGE_SCAN);
        node->again = MIN(node->again, PRIORITY_DUE);
    }
}

static void take_report(Node *node)
{
    Tree *tree = node->tree;
    const Report *report = &node->visit.report;
    bulletin_report(tree->services.bulletin, node->visit.path, &node->account, report,
                    node->stopping);

    if (node->visit.is_last || report->standing == STANDING_GONE) {
        /* What looks like a config and is none must not send us round in circles. */
        if (serves_once(tree))
            node->again = NO_PRIORITY;
        else if (node->account.seen || node->visit.is_last)
            node->again = PRIORITY_DUE;
        close_connection(node);
    } else if (node->stopping) {
        node->again = PRIORITY_EVENT;
    } else if (serves_once(tree) && report->wake_at == NEVER) {
        stop_connection(node);
    } else {
        note_lock(node);
        sleep_until(node, report->wake_at);
    }
}

void tree_finish_visit(Task *task)
{
    Node *node = (Node *)(void *)((char *)task - offsetof(Node, task));
    node->visiting = false;
    node->tree->census.visiting--;
    sleep_until(node, NEVER);

    if (node->visit.connection)
        take_report(node);
    else if (is_wanted(node))
        (node->visit.is_root ? take_root_sighting : take_sighting)(node);
    if (node->visiting)
        return;
    sighting_clear(&node->visit.sighting);

    if (!node->visit.connection && !is_wanted(node))
        wind_down(node);
    else if (node->again != NO_PRIORITY)
        schedule(node, node->again);
}

/* The whole tree */

void tree_take_event(const WatchEvent *event)
{
    Node *node = event->owner;
    if (node->visit.connection) {
        unsigned nudges = hints_for_connection(event, connection_arrivals(node->visit.connection));
        if (nudges)
            nudge(node, nudges, PRIORITY_EVENT);
    } else if (hints_concern_search(event)) {
        schedule(node, PRIORITY_EVENT);
    }
}

static GPtrArray *list_nodes(const Tree *tree)
{
    GPtrArray *nodes = g_ptr_array_new();
    g_ptr_array_extend(nodes, tree->roots, NULL, NULL);
    GHashTableIter folders;
    void *node;
    g_hash_table_iter_init(&folders, tree->folders);
    while (g_hash_table_iter_next(&folders, NULL, &node))
        g_ptr_array_add(nodes, node);
    return nodes;
}

static void sweep_node(Node *node, Sweep sweep)
{
    Connection *connection = node->visit.connection;
    if (!connection && serves_once(node->tree))
        return;
    if (connection && sweep == SWEEP_AFTER_LOST_EVENTS)
        arrivals_forget_all(connection_arrivals(connection));
    if (sweep == SWEEP_AND_RETRY)
        node->visit.must_list = true;
    nudge(node, NUDGE_SCAN | (sweep == SWEEP_AND_RETRY ? NUDGE_RETRY : 0),
          sweep == SWEEP_TIMED ? PRIORITY_SCAN : PRIORITY_DUE);
}

void tree_sweep(Tree *tree, Sweep sweep)
{
    g_autoptr(GPtrArray) nodes = list_nodes(tree);
    for (unsigned i = 0; i < nodes->len && !tree->stopping; i++)
        sweep_node(nodes->pdata[i], sweep);
}

bool tree_follow_routes(Tree *tree)
{
    g_autoptr(GPtrArray) targets = trays_left_unattended();
    for (unsigned i = 0; i < targets->len; i++) {
        Node *node = g_hash_table_lookup(tree->folders, targets->pdata[i]);
        if (node && !node->visit.connection && !node->children) {
            open_connection(node);
            node->account.is_repeat = true;
            schedule(node, PRIORITY_DUE);
        }
    }
    return tree->census.visiting > 0;
}

/* Sending may take hours, but a connection that is only busy still heeds each sweep. */
static bool is_hung(const Node *node)
{
    Connection *connection = node->visit.connection;
    return node->visiting && node->lingering &&
           (!connection || connection_unheeded(connection) & NUDGE_SCAN);
}

void tree_tell_hangs(Tree *tree)
{
    g_autoptr(GPtrArray) nodes = list_nodes(tree);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = nodes->pdata[i];
        if (node->hung != is_hung(node)) {
            node->hung = !node->hung;
            bulletin_say(tree->services.bulletin, "%s: %s", node->visit.path,
                         node->hung ? "its disk does not answer; if it is a share, check the server"
                                    : "its disk answers again");
        }
        node->lingering = node->visiting && pool_is_running(tree->services.pool, &node->task);
    }
}

void tree_tell_standings(Tree *tree)
{
    g_autoptr(GPtrArray) nodes = list_nodes(tree);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = nodes->pdata[i];
        bulletin_tell(tree->services.bulletin, node->visit.path, &node->account);
    }
}

void tree_stop(Tree *tree)
{
    tree->stopping = true;
    for (unsigned i = 0; i < tree->roots->len; i++) {
        sleep_until(tree->roots->pdata[i], NEVER);
        release_children(tree->roots->pdata[i]);
    }
}

void tree_abandon(Tree *tree)
{
    g_autoptr(GPtrArray) nodes = list_nodes(tree);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = nodes->pdata[i];
        if (node->visiting)
            bulletin_say(tree->services.bulletin, "%s: did not stop in time; its disk may be hung",
                         node->visit.path);
        else
            fs_close(&node->visit.claim);
        bulletin_close(tree->services.bulletin, node->visit.path, &node->account);
    }
}

Census tree_census(const Tree *tree)
{
    Census census = tree->census;
    census.locked_out = g_hash_table_size(tree->locked_out);
    for (unsigned i = 0; i < tree->roots->len; i++) {
        const Node *root = tree->roots->pdata[i];
        census.roots_found += root->children != NULL;
        census.roots_refused += root->refused;
    }
    return census;
}

Tree *tree_new(const char *const *roots, Services services)
{
    Tree *tree = g_new0(Tree, 1);
    tree->services = services;
    tree->roots = g_ptr_array_new_with_free_func(node_free);
    tree->folders = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free);
    tree->locked_out = g_hash_table_new(NULL, NULL);
    for (; *roots; roots++) {
        Node *root = node_new(tree, *roots, 0);
        root->holders = 1;
        root->visit.is_root = true;
        root->visit.wants_claim = !serves_once(tree);
        g_ptr_array_add(tree->roots, root);
        schedule(root, PRIORITY_DUE);
    }
    return tree;
}

void tree_free(Tree *tree)
{
    g_ptr_array_unref(tree->roots);
    g_hash_table_unref(tree->folders);
    g_hash_table_unref(tree->locked_out);
    g_free(tree);
}
