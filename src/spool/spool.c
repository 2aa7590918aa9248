#include "spool/spool.h"

#include <errno.h>
#include <inttypes.h>

void spool_changed(Spool *spool, Place place)
{
    spool->changed_places |= 1U << place;
}

bool spool_sync(Spool *spool, GError **error)
{
    Folder *folder = &spool->folder;
    /* A process that made a place, or renamed the journal, may have died before its sync. */
    bool rooting = spool->changed_places != 0 && (!spool->is_rooted || folder->has_new_places);
    if (rooting) {
        sync_group_add(&spool->syncs, folder->fd);
        spool->changed_places |= 1U << PLACE_STATE | 1U << PLACE_REQUEST | 1U << PLACE_BACKUP;
    }
    for (int place = 0; place < PLACE_COUNT; place++)
        if (spool->changed_places & (1U << place))
            sync_group_add(&spool->syncs, spool_place(spool, place));
    spool->changed_places = 0;
    bool synced = sync_group_commit(&spool->syncs, error);
    if (!synced && spool->ledger)
        ledger_distrust(spool->ledger, errno);
    if (rooting && synced) {
        spool->is_rooted = true;
        folder->has_new_places = false;
    }
    return synced;
}

Name staged_name(const Job *job, const char *kind)
{
    Name name;
    char *out = text_put_hex(name.text, job->id.bytes, sizeof job->id.bytes);
    *out++ = '.';
    g_strlcpy(out, kind, sizeof name.text - (size_t)(out - name.text));
    return name;
}

static Name staged_instalment_name(const Job *job, uint64_t number, const char *ending)
{
    Name kind;
    g_snprintf(kind.text, sizeof kind.text, "%" PRIu64 "%s", number, ending);
    return staged_name(job, kind.text);
}

Name staged_draft_name(const Job *job, uint64_t number)
{
    return staged_instalment_name(job, number, REJECTED);
}

Name staged_reasons_name(const Job *job, uint64_t number)
{
    return staged_instalment_name(job, number, REASON);
}
