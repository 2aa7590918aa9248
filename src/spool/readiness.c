#include "spool/readiness.h"

#include "util/clock.h"
#include "util/fs.h"

#include <sys/stat.h>

#define SETTLE_TIME (2 * SECOND)
#define BLIND_SETTLE_TIME (60 * SECOND)

/* How long a file may be plainly unfinished before that is worth a line in the log. */
#define UNREMARKABLE_WAIT (2 * SECOND)

/* How long, beyond its Settle Time, a file may keep changing before the same is true. */
#define UNREMARKABLE_CHANGING (10 * SECOND)

/* truncate(2) looks like a write, and no close ever follows it. */
#define LONGEST_UNSEEN_CLOSE HOUR

typedef struct {
    uint64_t digest;
    int64_t first_seen;
    int64_t last_change;
} Sighting;

typedef struct {
    int64_t quiet;    /* since it last changed */
    int64_t restless; /* from the first sight of it to its last change */
} Stillness;

void lookout_forget_file(Lookout *lookout, const char *name)
{
    if (lookout->sightings)
        g_hash_table_remove(lookout->sightings, name);
}

void lookout_forget(Lookout *lookout)
{
    g_clear_pointer(&lookout->sightings, g_hash_table_unref);
}

/* A file's own time counts only when it is first seen, so setting the clock disturbs nothing; and
 * never on a server, whose clock may be off by any amount. */
static Stillness stillness_of(Lookout *lookout, const Request *request, bool local, int64_t enough)
{
    int64_t now = g_get_monotonic_time();
    int64_t age = local ? MAX(stamp_age(&request->stamp), 0) : 0;
    Sighting *seen =
        lookout->sightings ? g_hash_table_lookup(lookout->sightings, request->name) : NULL;
    uint64_t digest = stamp_digest(&request->stamp);
    if (age >= enough && (!seen || seen->digest != digest))
        return (Stillness){age, 0};

    if (!lookout->sightings)
        lookout->sightings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!seen) {
        seen = g_memdup2(&(Sighting){digest, now, now - age}, sizeof *seen);
        g_hash_table_insert(lookout->sightings, g_strdup(request->name), seen);
    } else if (seen->digest != digest) {
        *seen = (Sighting){digest, seen->first_seen, now - age};
    }
    return (Stillness){now - seen->last_change, seen->last_change - seen->first_seen};
}

const char *readiness_objection(const char *name, const Stamp *stamp)
{
    if (S_ISLNK(stamp->mode))
        return "it is a symlink; put the file itself here";
    if (S_ISDIR(stamp->mode))
        return "it is a folder; only the files directly in this one are sent";
    if (!S_ISREG(stamp->mode))
        return "it is not a regular file";
    if (g_str_has_suffix(name, UNUSABLE))
        return "it was received, but cannot be used; the log says why; see to it, and remove it";
    if (name_is_temporary(name))
        return "its name says that it is unfinished; rename it once it is whole";
    return NULL;
}

static Readiness held_for(const char *reason, bool lasts)
{
    return (Readiness){READINESS_HELD, NEVER, false, g_strdup(reason), lasts};
}

static Readiness not_before(int64_t needed, Stillness still, bool holds_back)
{
    int64_t when = g_get_monotonic_time() + needed - still.quiet;
    if (still.restless < needed + UNREMARKABLE_CHANGING)
        return (Readiness){READINESS_NOT_YET, when, holds_back, NULL, false};
    const char *reason = holds_back ? "it keeps changing, and later names wait for it to settle"
                                    : "it keeps changing";
    return (Readiness){READINESS_HELD, when, holds_back, g_strdup(reason), false};
}

Readiness readiness_of(Lookout *lookout, const Request *request, bool local,
                       const IntakeRules *rules)
{
    Writer writer = local ? fs_find_writer(request->fd) : WRITER_UNKNOWN;
    Arrival arrival = arrivals_look_up(lookout->arrivals, request->name);
    g_autoptr(GError) why = NULL;
    Survey survey = rules->format->survey(request->fd, &rules->reading, &why);

    bool unclosed = writer == WRITER_UNKNOWN && arrival == ARRIVAL_WRITING &&
                    ABS(stamp_age(&request->stamp)) < LONGEST_UNSEEN_CLOSE;
    bool open = writer == WRITER_PRESENT || unclosed;
    bool unfinished = open || survey == SURVEY_INCOMPLETE;
    bool whole = !unfinished && (survey == SURVEY_COMPLETE || arrival == ARRIVAL_RENAMED_IN);

    if (!whole) {
        int64_t settle = rules->settle_time;
        if (settle < 0)
            settle = writer == WRITER_UNKNOWN ? BLIND_SETTLE_TIME : SETTLE_TIME;
        int64_t needed = unfinished ? MAX(settle, UNREMARKABLE_WAIT) : settle;
        Stillness still = stillness_of(lookout, request, local, needed);
        if (still.quiet < settle && survey != SURVEY_INCOMPLETE)
            return not_before(settle, still, true);
        if (still.quiet < needed)
            return not_before(needed, still, false);
    }
    if (open)
        return held_for("a program has it open for writing", false);
    if (why)
        return held_for(why->message, survey != SURVEY_UNREADABLE);
    return (Readiness){READINESS_READY, NEVER, false, NULL, false};
}
