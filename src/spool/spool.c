#include "spool/spool.h"

#include <inttypes.h>

void spool_changed(Spool *spool, Place place)
{
    spool->changed_places |= 1U << place;
}

bool spool_sync(Spool *spool, GError **error)
{
    for (int place = 0; place < PLACE_COUNT; place++)
        if (spool->changed_places & (1U << place))
            sync_group_add(&spool->syncs, spool_place(spool, place));
    spool->changed_places = 0;
    return sync_group_commit(&spool->syncs, error);
}

Name staged_name(const Job *job, const char *kind)
{
    static const char digits[] = "0123456789abcdef";
    Name name;
    char *out = name.text;
    for (size_t i = 0; i < sizeof job->id.bytes; i++) {
        *out++ = digits[job->id.bytes[i] >> 4];
        *out++ = digits[job->id.bytes[i] & 0xF];
    }
    *out++ = '.';
    g_strlcpy(out, kind, sizeof name.text - (size_t)(out - name.text));
    return name;
}

Name staged_draft_name(const Job *job, uint64_t number)
{
    Name kind;
    g_snprintf(kind.text, sizeof kind.text, "%" PRIu64 ".rejected", number);
    return staged_name(job, kind.text);
}
