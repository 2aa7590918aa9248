#include "spool/pruner.h"

#include "spool/calendar.h"
#include "spool/needs.h"
#include "spool/reply_file.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#define SLICE (20 * MILLISECOND)
#define HISTORY_ENDING ".jsonl"

enum {
    /* Up to this many files, each new process goes through them, however soon it follows. */
    FEW_FILES = 3000,
};

/* The history goes first, so that it names no file that is gone, or whose name was used again. */
static const Place places[] = {PLACE_HISTORY, PLACE_BACKUP, PLACE_SENT, PLACE_RESPONSE};
static const Place outputs[] = {PLACE_RESPONSE, PLACE_SENT, PLACE_BACKUP};

struct PruningRound {
    Calendar calendar;
    int64_t cutoff;
    size_t place; /* index into `places` */
    DIR *listing;
    Needs *needs; /* NULL until something old is found */
    uint64_t removed;
    uint64_t removed_bytes;
    bool complained;
};

static int64_t written_at(const Stamp *stamp)
{
    return stamp->modified / 1000;
}

static bool stamp_regular(const Spool *spool, Place place, const char *name, Stamp *stamp)
{
    return stamp_at(spool_place(spool, place), name, stamp) && S_ISREG(stamp->mode);
}

static void remove_file(PruningRound *round, const Spool *spool, Place place, const char *name,
                        const Stamp *stamp)
{
    if (fs_remove(spool_place(spool, place), name)) {
        round->removed++;
        round->removed_bytes += stamp->size;
    } else if (!round->complained) {
        round->complained = true;
        log_line(spool->log, "warning: Keep cannot remove %s/%s: %s", spool->folder.names[place],
                 name, g_strerror(errno));
    }
}

/* Recovery cuts that file back to the mark, and the clerk may have it open. */
static bool is_marked(const Spool *spool, const char *name)
{
    Tally tally = spool->ledger ? ledger_tally(spool->ledger) : (Tally){0};
    return tally.unfiled + tally.filed > 0 &&
           g_str_equal(ledger_state(spool->ledger).history.file, name);
}

static bool has_history_of(const Spool *spool, int64_t time)
{
    HistoryMark day;
    g_snprintf(day.file, sizeof day.file, "%.10s" HISTORY_ENDING, clock_text(time).text);
    return fs_exists(spool_place(spool, PLACE_HISTORY), day.file);
}

/* The files of one request go together, when the last of them is old. */
static bool prune_outputs(PruningRound *round, const Spool *spool, const char *name, GError **error)
{
    Stamp stamps[G_N_ELEMENTS(outputs)];
    int64_t first = NEVER;
    int64_t last = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        if (!stamp_regular(spool, outputs[i], name, &stamps[i]))
            continue;
        first = MIN(first, written_at(&stamps[i]));
        last = MAX(last, written_at(&stamps[i]));
    }
    if (last >= round->cutoff || has_history_of(spool, last))
        return true;
    if (!round->needs)
        round->needs = needs_gather(spool, error);
    if (!round->needs || needs_include(round->needs, name, first))
        return round->needs != NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        if (S_ISREG(stamps[i].mode))
            remove_file(round, spool, outputs[i], name, &stamps[i]);
    return true;
}

static bool examine(PruningRound *round, const Spool *spool, const char *name, GError **error)
{
    Place place = places[round->place];
    Stamp stamp;
    if (name[0] == '.' || !stamp_regular(spool, place, name, &stamp))
        return true;
    round->calendar.files_seen++;
    if (written_at(&stamp) >= round->cutoff)
        return true;
    if (place != PLACE_HISTORY)
        return prune_outputs(round, spool, name, error);
    if (g_str_has_suffix(name, HISTORY_ENDING) && !is_marked(spool, name))
        remove_file(round, spool, place, name, &stamp);
    return true;
}

static bool is_over(const PruningRound *round)
{
    return round->place == G_N_ELEMENTS(places);
}

static bool work_a_slice(PruningRound *round, const Spool *spool, GError **error)
{
    int64_t until = g_get_monotonic_time() + SLICE;
    while (!is_over(round) && g_get_monotonic_time() < until) {
        Place place = places[round->place];
        if (!round->listing)
            round->listing = fs_list(spool_place(spool, place));
        const struct dirent *entry = round->listing ? fs_next_entry(round->listing) : NULL;
        if (!entry && errno != 0)
            return fail_errno(error, "cannot list %s/", spool->folder.names[place]);
        if (entry && !examine(round, spool, entry->d_name, error))
            return false;
        if (!entry) {
            g_clear_pointer(&round->listing, closedir);
            round->place++;
        }
    }
    return true;
}

static bool begin_round(Pruner *pruner, Spool *spool, GError **error)
{
    bool is_first = pruner->next_round_at == 0;
    pruner->next_round_at = g_get_monotonic_time() + HOUR;
    if (!folder_open_all_places(&spool->folder, error))
        return false;
    Calendar calendar = calendar_read(spool);
    int64_t now = g_get_real_time();
    if (is_first && calendar.files_seen > FEW_FILES && ABS(now - calendar.round_at) < HOUR)
        return true;
    int64_t cutoff = calendar_advance(&calendar, now, pruner->keep, spool->log);
    reply_file_prune(&spool->folder, cutoff);
    calendar.files_seen = 0;
    pruner->round = g_new(PruningRound, 1);
    *pruner->round = (PruningRound){.calendar = calendar, .cutoff = cutoff};
    return true;
}

void pruner_stop(Pruner *pruner, const Spool *spool)
{
    g_autofree PruningRound *round = g_steal_pointer(&pruner->round);
    if (!round)
        return;
    if (round->removed > 0)
        log_line(spool->log,
                 "Keep: files removed: %" PRIu64 " (%" PRIu64 " bytes), last written before %s",
                 round->removed, round->removed_bytes, clock_text(round->cutoff).text);
    if (!is_over(round))
        round->calendar.files_seen = 0;
    calendar_write(&round->calendar, spool);
    g_clear_pointer(&round->listing, closedir);
    g_clear_pointer(&round->needs, needs_free);
}

bool pruner_step(Pruner *pruner, Spool *spool, int64_t keep)
{
    if (keep != pruner->keep) {
        pruner_stop(pruner, spool);
        pruner->keep = keep;
        pruner->next_round_at = MIN(pruner->next_round_at, g_get_monotonic_time());
    }
    /* A takeover goes by what the Java SMM left in backup/ and sent/. */
    if (keep == 0 || spool->taking_over ||
        (!pruner->round && g_get_monotonic_time() < pruner->next_round_at))
        return false;

    g_autoptr(GError) error = NULL;
    if ((!pruner->round && !begin_round(pruner, spool, &error)) ||
        (pruner->round && !work_a_slice(pruner->round, spool, &error)))
        log_line(spool->log, "warning: Keep %s", error->message);
    if (error || (pruner->round && is_over(pruner->round)))
        pruner_stop(pruner, spool);
    return pruner->round != NULL;
}
