/* A retry or a restart shows a clean status for a moment. So a condition is gone only on evidence,
 * and those with a threshold only well clear of it. */
#include "alert/conditions.h"

#include "util/clock.h"

#include <inttypes.h>

typedef struct {
    const Facts *facts;
    const AlertSettings *settings;
    Trail *trail;
    GString *detail;
} Look;

bool conditions_can_see(const Facts *facts)
{
    return facts->disk_bytes > 0 || facts->status != STATUS_SETUP_PROBLEM;
}

static bool is_idle(const Facts *facts)
{
    return facts->status == STATUS_WAITING && facts->waiting == 0;
}

static Sign judge_failure(Look look, bool failing, int64_t grace)
{
    const Facts *facts = look.facts;
    Trail *trail = look.trail;
    uint64_t outcomes = facts->accepted + facts->rejected;
    bool progress = outcomes != trail->count;
    if (failing) {
        if (!trail->since || progress)
            *trail = (Trail){.since = facts->read_at, .count = outcomes};
        g_string_append(look.detail, facts->problem ? facts->problem : "see smm.log.txt");
        return facts->read_at - trail->since >= grace ? SIGN_PRESENT : SIGN_UNCLEAR;
    }
    if (facts->problem || !(progress || is_idle(facts)))
        return SIGN_UNCLEAR;
    *trail = (Trail){0};
    return SIGN_GONE;
}

static Sign judge_setup_problem(Look look)
{
    return judge_failure(look, look.facts->status == STATUS_SETUP_PROBLEM, 0);
}

static Sign judge_outage(Look look)
{
    const Facts *facts = look.facts;
    /* Against a server that never answers, most of the time goes in trying. */
    bool retrying = facts->status == STATUS_SENDING && facts->problem && look.trail->since;
    return judge_failure(look, facts->status == STATUS_PROBLEM || retrying,
                         look.settings->outage_after);
}

static Sign judge_low_disk(Look look)
{
    uint64_t left = look.facts->free_bytes;
    if (look.facts->low_disk && !look.settings->low_disk)
        look.trail->count = MAX(look.trail->count, left + 1);
    uint64_t least =
        look.settings->low_disk ? (uint64_t)look.settings->low_disk : look.trail->count;
    if (left >= least || look.facts->disk_bytes == 0)
        return left >= least + least / 4 ? SIGN_GONE : SIGN_UNCLEAR;
    g_string_append_printf(look.detail, "%" PRIu64 " MB are free; make room, or set Keep",
                           left >> 20);
    return SIGN_PRESENT;
}

static Sign judge_backlog(Look look)
{
    const Facts *facts = look.facts;
    int64_t age = facts->oldest_waiting_at ? facts->read_at - facts->oldest_waiting_at : 0;
    uint64_t most = (uint64_t)look.settings->backlog_size;
    int64_t oldest = look.settings->backlog_age;
    if (facts->waiting <= most && age <= oldest)
        return facts->waiting <= most / 2 && age <= oldest / 2 ? SIGN_GONE : SIGN_UNCLEAR;
    g_string_append_printf(look.detail, "messages waiting: %" PRIu64 ", the oldest since %s; %s",
                           facts->waiting, clock_text(facts->read_at - age).text,
                           facts->paused ? "'smm resume' ends the pause" : "see 'smm status'");
    return SIGN_PRESENT;
}

static Sign judge_rejections(Look look)
{
    const Facts *facts = look.facts;
    Trail *trail = look.trail;
    bool was_quiet = facts->read_at - trail->since >= look.settings->rejections_end_after;
    uint64_t known = trail->count;
    if (facts->rejected < known && facts->status == STATUS_SETUP_PROBLEM)
        return SIGN_UNCLEAR;
    trail->count = facts->rejected;
    /* Those from before alerts were set up are no news, once someone has dealt with them. */
    bool history = known == 0 && facts->waiting == 0 && facts->rejected_files->len == 0;
    if (facts->rejected < known || history)
        trail->count_before = facts->rejected;
    if (facts->rejected <= known || history)
        return was_quiet ? SIGN_GONE : SIGN_UNCLEAR;

    if (was_quiet)
        trail->count_before = known;
    trail->since = facts->read_at;
    uint64_t enough = trail->count_before + (uint64_t)look.settings->rejections;
    g_string_append_printf(look.detail, "messages rejected: %" PRIu64 "; 'smm rejects' says why",
                           facts->rejected - trail->count_before);
    return known < enough && facts->rejected >= enough ? SIGN_ANEW : SIGN_UNCLEAR;
}

static bool expects_traffic(const AlertSettings *settings, const char *path)
{
    g_autofree char *inside = g_strconcat(path, "/", NULL);
    for (char **folder = settings->silence_folders; *folder; folder++) {
        g_autofree char *prefix = g_build_filename(*folder, "/", NULL);
        if (g_str_has_prefix(inside, prefix))
            return true;
    }
    return settings->silence_after && !settings->silence_folders[0];
}

static Sign judge_silence(Look look)
{
    const Facts *facts = look.facts;
    if (!expects_traffic(look.settings, facts->path))
        return SIGN_GONE;
    if (!look.trail->since)
        look.trail->since = facts->read_at;
    int64_t last = facts->last_success_at ? facts->last_success_at : look.trail->since;
    if (facts->read_at - last < look.settings->silence_after)
        return SIGN_GONE;
    g_string_append_printf(look.detail,
                           "nothing waits, and nothing was accepted since %s; check the program "
                           "that writes the files",
                           clock_text(last).text);
    return facts->waiting == 0 && !facts->paused ? SIGN_PRESENT : SIGN_UNCLEAR;
}

static Sign judge_held_file(Look look)
{
    const GArray *held = look.facts->held;
    unsigned old = 0;
    for (unsigned i = 0; i < held->len; i++)
        old += look.facts->read_at - g_array_index(held, HeldFact, i).since >=
               look.settings->held_after;
    if (old == 0)
        return SIGN_GONE;
    g_string_append_printf(look.detail, "files held in request/: %u; 'smm status' says why", old);
    return SIGN_PRESENT;
}

static Sign judge_certificate(Look look)
{
    if (!look.facts->certificate_warning)
        return SIGN_GONE;
    g_string_append(look.detail, look.facts->certificate_warning);
    return SIGN_PRESENT;
}

static Sign judge_unclean_start(Look look)
{
    int64_t at = look.facts->unclean_start_at;
    if (!at || at == look.trail->since)
        return SIGN_UNCLEAR;
    look.trail->since = at;
    g_string_append_printf(look.detail,
                           "smm started at %s and found that the daemon before it had died; no "
                           "message is lost, but the last ones may be sent twice",
                           clock_text(at).text);
    return SIGN_ANEW;
}

static const struct {
    Sign (*judge)(Look look);
    const char *begun;
    const char *over;
} conditions[CONDITION_COUNT] = {
    [CONDITION_SETUP_PROBLEM] = {judge_setup_problem, "Set-up problem", "Set-up problem is over"},
    [CONDITION_OUTAGE] = {judge_outage, "Outage", "Outage is over"},
    [CONDITION_LOW_DISK] = {judge_low_disk, "Low disk", "Disk has room again"},
    [CONDITION_BACKLOG] = {judge_backlog, "Backlog", "Backlog has cleared"},
    [CONDITION_REJECTIONS] = {judge_rejections, "Rejections", "Rejections have stopped"},
    [CONDITION_SILENCE] = {judge_silence, "Silence", "Silence is over"},
    [CONDITION_HELD_FILE] = {judge_held_file, "Held files", "Files are no longer held"},
    [CONDITION_CERTIFICATE] = {judge_certificate, "Certificate needs a look",
                               "Certificate is fine"},
    [CONDITION_UNCLEAN_START] = {judge_unclean_start, "Start after an unclean stop", ""},
};

Sign condition_judge(Condition condition, const Facts *facts, const AlertSettings *settings,
                     Trail *trail, GString *detail)
{
    bool starting = facts->status == STATUS_STARTING || facts->status == STATUS_STOPPED;
    if (conditions_can_see(facts) ? starting : condition != CONDITION_SETUP_PROBLEM)
        return SIGN_UNCLEAR;
    Sign sign = conditions[condition].judge((Look){facts, settings, trail, detail});
    /* A set-up problem can hide the figures and the certificate. */
    return sign == SIGN_GONE && facts->status == STATUS_SETUP_PROBLEM ? SIGN_UNCLEAR : sign;
}

const char *condition_headline(Condition condition, bool over)
{
    return over ? conditions[condition].over : conditions[condition].begun;
}
