#include "spool/porter.h"

#include "util/fs.h"

struct Porter {
    Scanner *scanner;
    const IntakeRules *rules;
    Spool spool; /* the same folder and ledger, but syncs of its own */
    int anchor;  /* so that an error from syncfs reaches both threads */
    GThread *thread;
    GError *error;
};

static void *carry(void *pointer)
{
    Porter *porter = pointer;
    return GINT_TO_POINTER(
        scanner_take(porter->scanner, &porter->spool, porter->rules, &porter->error));
}

static void porter_free(Porter *porter)
{
    sync_group_clear(&porter->spool.syncs);
    fs_close(&porter->anchor);
    g_free(porter);
}

Porter *porter_start(Scanner *scanner, const Spool *spool, const IntakeRules *rules)
{
    if (spool->taking_over || !scanner_has_fresh_batch(scanner, spool))
        return NULL;
    Porter *porter = g_new(Porter, 1);
    *porter = (Porter){
        .scanner = scanner,
        .rules = rules,
        .spool = *spool,
        .anchor = fs_open_folder(spool->folder.fd, "."),
    };
    porter->spool.changed_places = 0;
    sync_group_init(&porter->spool.syncs, porter->anchor);
    if (porter->anchor >= 0)
        porter->thread = g_thread_try_new("porter", carry, porter, NULL);
    if (!porter->thread)
        g_clear_pointer(&porter, porter_free);
    return porter;
}

bool porter_finish(Porter *porter, GError **error)
{
    bool taken = GPOINTER_TO_INT(g_thread_join(porter->thread));
    if (!taken)
        g_propagate_error(error, porter->error);
    porter_free(porter);
    return taken;
}
