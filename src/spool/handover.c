#include "spool/handover.h"

#include "spool/intake.h"
#include "spool/recovery.h"

static void batch_clear(void *batch)
{
    bundle_clear(&((Batch *)batch)->bundle);
}

static bool make_jobs(Spool *spool, const GArray *batches, uint64_t taken, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    for (unsigned i = 0; i < batches->len; i++)
        if (!intake_receive(spool, &g_array_index(batches, Batch, i), jobs, error))
            return false;
    return jobs->len == 0 || intake_commit(spool, jobs, taken, error);
}

bool handover_take(Spool *spool, Tray *tray, bool *left_some, GError **error)
{
    if (!spool->ledger && !spool_recover(spool, error))
        return false;
    g_autoptr(GArray) batches = g_array_new(false, false, sizeof(Batch));
    g_array_set_clear_func(batches, batch_clear);
    uint64_t taken = spool->taken;
    if (!tray_take(tray, &taken, batches, left_some, error))
        return false;
    if (!make_jobs(spool, batches, taken, error))
        return false;
    /* A new tray's numbers do not go on from the last one's. */
    if (spool->passed >= spool->taken)
        spool->passed = batches->len > 0 ? g_array_index(batches, Batch, 0).number - 1 : taken;
    spool->taken = taken;
    return tray_discard(tray, taken, error);
}
