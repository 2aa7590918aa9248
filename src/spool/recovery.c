#include "spool/recovery.h"

#include "spool/history.h"
#include "spool/intake.h"
#include "spool/retire.h"
#include "spool/takeover.h"
#include "util/fs.h"

#include <errno.h>
#include <inttypes.h>

static bool list_stage(const Spool *spool, Place stage, GHashTable *names, GError **error)
{
    g_autoptr(DIR) listing = fs_list(spool_place(spool, stage));
    for (struct dirent *entry; listing && (entry = fs_next_entry(listing));)
        if (strspn(entry->d_name, "0123456789abcdef") == 2 * sizeof(FileId))
            g_hash_table_add(names, g_strdup(entry->d_name));
    return errno == 0 || fail_errno(error, "cannot list .smm/");
}

static bool claim(GHashTable *staged, Name name)
{
    return g_hash_table_remove(staged, name.text);
}

typedef struct {
    Spool *spool;
    GHashTable *staged;
    uint64_t passed;
} Resumption;

static bool resume_job(void *context, Job *job, GError **error)
{
    Resumption *resumption = context;
    Spool *spool = resumption->spool;
    GHashTable *staged = resumption->staged;
    bool copied = claim(staged, staged_name(job, STAGED_COPY));
    bool offered = claim(staged, staged_name(job, STAGED_OFFER));
    if ((copied || offered) && !intake_place(spool, job, offered, error))
        return false;
    claim(staged, staged_name(job, STAGED_DONE));
    claim(staged, staged_draft_name(job, job->progress.draft));
    claim(staged, staged_reasons_name(job, job->progress.draft));
    ledger_release(spool->ledger, job);
    if (job->received && !job->filed)
        resumption->passed = MIN(resumption->passed, job->received + job->progress.messages - 1);

    uint64_t sealed = job->progress.draft - 1;
    return job->progress.draft == 0 || !claim(staged, staged_draft_name(job, sealed)) ||
           retire_show_draft(spool, job, sealed, error);
}

static bool dispose_of_orphan(Spool *spool, const char *name, GError **error)
{
    if (g_str_has_suffix(name, "." STAGED_COPY))
        fs_remove(spool_place(spool, PLACE_BACKUP_STAGE), name);
    if (g_str_has_suffix(name, "." STAGED_OFFER) || g_str_has_suffix(name, REASON))
        fs_remove(spool_place(spool, PLACE_REQUEST_STAGE), name);
    if (!g_str_has_suffix(name, "." STAGED_DONE) && !g_str_has_suffix(name, REJECTED))
        return true;
    /* Only a damaged journal leaves these, and they may hold what nothing else does. */
    log_line(spool->log, ".smm/%s is unknown to the journal, and is moved to request/", name);
    return retire_give_back(spool, name, name, error);
}

static bool clear_stages(Spool *spool, GError **error)
{
    g_autoptr(GHashTable) staged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Resumption resumption = {spool, staged, spool->taken};
    if (!list_stage(spool, PLACE_REQUEST_STAGE, staged, error) ||
        !list_stage(spool, PLACE_BACKUP_STAGE, staged, error) ||
        !ledger_visit(spool->ledger, PASS_ALL, resume_job, &resumption, error))
        return false;
    /* Not sooner: waiting senders are answered by this, even if recovery fails. */
    spool->passed = resumption.passed;
    GHashTableIter orphans;
    g_hash_table_iter_init(&orphans, staged);
    for (void *name; g_hash_table_iter_next(&orphans, &name, NULL);)
        if (!dispose_of_orphan(spool, name, error))
            return false;
    return true;
}

bool spool_recover(Spool *spool, GError **error)
{
    if (!folder_open_all_places(&spool->folder, error))
        return false;
    if (!spool->ledger)
        spool->ledger = ledger_open(&spool->folder, error);
    if (!spool->ledger)
        return false;
    uint64_t damage = ledger_tally(spool->ledger).damage;
    if (damage > 0)
        log_line(spool->log,
                 "the last %" PRIu64 " bytes of .smm/journal are not whole, as after a power cut; "
                 "what they recorded is done again",
                 damage);
    if (ledger_wants_rewrite(spool->ledger) ? !ledger_rewrite(spool->ledger, &spool->folder, error)
                                            : !ledger_sync(spool->ledger, error))
        return false;

    spool->taken = ledger_state(spool->ledger).received;
    Tally tally = ledger_tally(spool->ledger);
    if (tally.has_notes && !history_cut_back(spool, error))
        return false;
    /* The last renames before a crash may not be on disk yet. */
    for (int place = 0; place < PLACE_COUNT && tally.unfiled + tally.filed > 0; place++)
        spool_changed(spool, place);
    return clear_stages(spool, error) && spool_sync(spool, error) && takeover_recover(spool, error);
}
