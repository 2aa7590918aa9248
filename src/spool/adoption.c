#include "spool/adoption.h"

#include "spool/backup.h"
#include "util/fs.h"

#include <fcntl.h>

/* Files made in one tick share a birth time. */
static gint64 trait_of(int64_t born, uint64_t size)
{
    return (gint64)((uint64_t)born + size * UINT64_C(0x9E3779B97F4A7C15));
}

typedef struct {
    int requests;
    GHashTable *by_trait;
} Orphans;

/* A job that goes on from another must stay behind it, and so keeps its name. */
static bool add_if_orphan(void *context, Job *job, G_GNUC_UNUSED GError **error)
{
    Orphans *orphans = context;
    if (job->first != 0 || fs_exists(orphans->requests, job->name))
        return true;
    gint64 trait = trait_of(job->request_born, job->size);
    GPtrArray *alike = g_hash_table_lookup(orphans->by_trait, &trait);
    if (!alike) {
        alike = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
        g_hash_table_insert(orphans->by_trait, g_memdup2(&trait, sizeof trait), alike);
    }
    g_ptr_array_add(alike, job_ref(job));
    return true;
}

static bool adopt(Spool *spool, GHashTable *orphans, const char *name, GError **error)
{
    int folder = spool_place(spool, PLACE_REQUEST);
    Stamp stamp;
    if (name_is_temporary(name) || !stamp_at(folder, name, &stamp))
        return true;
    gint64 trait = trait_of(stamp.born, stamp.size);
    GPtrArray *alike = g_hash_table_lookup(orphans, &trait);
    AUTO_CLOSE int fd = alike ? fs_open(folder, name, O_RDONLY) : -1;
    for (unsigned i = 0; fd >= 0 && i < alike->len; i++) {
        Likeness likeness;
        if (!backup_compare(spool, alike->pdata[i], fd, &likeness, error))
            return false;
        if (likeness != LIKENESS_SAME)
            continue;
        g_autoptr(Job) job = g_ptr_array_steal_index_fast(alike, i);
        g_autofree char *old_name = g_strdup(job->name);
        if (ledger_rename(spool->ledger, job, name))
            log_line(spool->log, "%s was renamed to %s", old_name, name);
        break;
    }
    return true;
}

bool adopt_renamed_requests(Spool *spool, const Listing *listing, GError **error)
{
    Tally tally = ledger_tally(spool->ledger);
    if (listing->names->len == 0 || listing->owned == tally.unfiled + tally.filed)
        return true;
    g_autoptr(GHashTable) orphans = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                                          (GDestroyNotify)g_ptr_array_unref);
    Orphans found = {spool_place(spool, PLACE_REQUEST), orphans};
    if (!ledger_visit(spool->ledger, PASS_ALL, add_if_orphan, &found, error))
        return false;
    for (unsigned i = 0; i < listing->names->len && g_hash_table_size(orphans) > 0; i++)
        if (!adopt(spool, orphans, listing->names->pdata[i], error))
            return false;
    return true;
}
