#include "spool/scanner.h"

#include "spool/adoption.h"
#include "spool/backup.h"
#include "spool/recovery.h"
#include "spool/retire.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>

/* A batch shares its syncs; but outcomes wait for theirs while it is being copied. */
#define LONGEST_BATCH (50 * MILLISECOND)

/* Files that settle one after another are taken together. */
#define SETTLING_GRAIN (20 * MILLISECOND)

#define WAIT_FOR_ROOM (2 * SECOND)

enum {
    LARGE_BATCH = 32,
    LARGEST_BATCH = 1024,
    LISTING_TIME_SHARE = 10, /* a huge folder is listed for at most a tenth of the time */
};

void scanner_init(Scanner *scanner, Arrivals *arrivals)
{
    *scanner = (Scanner){.lookout.arrivals = arrivals};
}

void scanner_clear(Scanner *scanner)
{
    g_clear_pointer(&scanner->listing, listing_free);
    lookout_forget(&scanner->lookout);
    held_clear(&scanner->held);
    g_free(scanner->no_room);
}

void scanner_wake(Scanner *scanner)
{
    scanner->next_round_at = 0;
}

void scanner_reset(Scanner *scanner)
{
    g_clear_pointer(&scanner->listing, listing_free);
    held_doubt_all(&scanner->held);
    scanner_wake(scanner);
}

int64_t scanner_due_at(const Scanner *scanner)
{
    return scanner->listing ? 0 : MAX(scanner->next_round_at, scanner->earliest_round_at);
}

static bool hold_for_errno(Scanner *scanner, Spool *spool, const char *name, GError **error)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return fail_errno(error, "cannot open %s", name);
    if (errno != ENOENT) {
        g_autoptr(GError) why = NULL;
        fail_errno(&why, "it cannot be read");
        held_add(&scanner->held, spool, name, why->message, NULL);
    }
    return true;
}

/* A file that was touched, or copied with its folder, is still its job's. */
static bool check_if_taken(Spool *spool, const Request *request, bool *taken, GError **error)
{
    g_autoptr(Job) job = NULL;
    Likeness likeness = LIKENESS_DIFFERENT;
    if (!ledger_newest(spool->ledger, request->name, &job, error) ||
        (job && job->size == request->stamp.size &&
         !backup_compare(spool, job, request->fd, &likeness, error)))
        return false;
    *taken = likeness == LIKENESS_SAME;
    if (*taken)
        ledger_restamp(spool->ledger, job, &request->stamp);
    return true;
}

static bool copy(Scanner *scanner, Spool *spool, const Request *request, const IntakeRules *rules,
                 GPtrArray *batch, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    CopyResult result =
        intake_copy(spool, request, rules->format, &rules->reading, batch, &trouble);
    if (result == COPY_FAILED) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    if (result == COPY_MADE)
        lookout_forget_file(&scanner->lookout, request->name);
    if (result == COPY_UNREADABLE)
        held_add(&scanner->held, spool, request->name, trouble->message, NULL);
    if (result == COPY_NO_ROOM) {
        if (g_strcmp0(scanner->no_room, trouble->message) != 0)
            log_line(spool->log, "problem: %s; it and later names wait for room", trouble->message);
        scanner->next_round_at =
            MIN(scanner->next_round_at, g_get_monotonic_time() + WAIT_FOR_ROOM);
        scanner->held_back = scanner->lacked_room = true;
        g_free(scanner->no_room);
        scanner->no_room = g_strdup(trouble->message);
    }
    if (result == COPY_OUTDATED) {
        scanner->held_back = scanner->expecting = true;
        scanner_wake(scanner);
    }
    return true;
}

static bool take_if_ready(Scanner *scanner, Spool *spool, const Request *request,
                          const IntakeRules *rules, GPtrArray *batch, GError **error)
{
    Readiness readiness =
        readiness_of(&scanner->lookout, request, spool->folder.requests_are_local, rules);
    g_autofree char *reason = readiness.reason;
    if (readiness.kind == READINESS_READY)
        return scanner->held_back || copy(scanner, spool, request, rules, batch, error);

    if (reason)
        held_add(&scanner->held, spool, request->name, reason,
                 readiness.reason_lasts ? &request->stamp : NULL);
    if (readiness.look_again_at != NEVER)
        scanner->next_round_at =
            MIN(scanner->next_round_at, readiness.look_again_at + SETTLING_GRAIN);
    scanner->expecting |= readiness.kind == READINESS_NOT_YET;
    scanner->held_back |= readiness.holds_back;
    return true;
}

static bool examine(Scanner *scanner, Spool *spool, const char *name, const IntakeRules *rules,
                    GPtrArray *batch, GError **error)
{
    int folder = spool_place(spool, PLACE_REQUEST);
    Request request = {name, -1, {0}};
    if (!stamp_at(folder, name, &request.stamp))
        return hold_for_errno(scanner, spool, name, error);
    const char *objection = readiness_objection(name, &request.stamp);
    if (objection)
        held_add(&scanner->held, spool, name, objection, NULL);
    if (objection || held_again(&scanner->held, name, &request.stamp))
        return true;

    AUTO_CLOSE int fd = request.fd = fs_open(folder, name, O_RDONLY);
    if (fd < 0 || !stamp_fd(fd, &request.stamp))
        return hold_for_errno(scanner, spool, name, error);
    bool taken;
    return check_if_taken(spool, &request, &taken, error) &&
           (taken || take_if_ready(scanner, spool, &request, rules, batch, error));
}

static bool begin_round(Scanner *scanner, Spool *spool, GError **error)
{
    int64_t start = g_get_monotonic_time();
    scanner->next_round_at = NEVER;
    scanner->position = 0;
    scanner->held_back = scanner->expecting = scanner->lacked_room = false;
    held_begin_round(&scanner->held);
    if (!retire_leftovers(spool, &scanner->held, error))
        return false;

    scanner->listing = listing_take(spool, error);
    int64_t now = g_get_monotonic_time();
    scanner->earliest_round_at = now + MIN(now - start, SECOND) * (LISTING_TIME_SHARE - 1);
    if (!scanner->listing || scanner->listing->names->len == 0)
        return scanner->listing != NULL;
    return (spool->ledger || spool_recover(spool, error)) &&
           adopt_renamed_requests(spool, scanner->listing, error);
}

/* A local file's age can be read later. On a network mount each must be seen now, to start its
 * Settle Time. */
static bool round_is_over(const Scanner *scanner, const Spool *spool)
{
    return scanner->position == scanner->listing->names->len ||
           (scanner->held_back && spool->folder.requests_are_local);
}

static void end_round(Scanner *scanner, Spool *spool)
{
    if (scanner->position == scanner->listing->names->len)
        held_end_round(&scanner->held, spool);
    if (!scanner->lacked_room)
        g_clear_pointer(&scanner->no_room, g_free);
    if (scanner->next_round_at == NEVER && held_count(&scanner->held) == 0)
        lookout_forget(&scanner->lookout);
    g_clear_pointer(&scanner->listing, listing_free);
}

bool scanner_list(Scanner *scanner, Spool *spool, GError **error)
{
    return scanner->listing || g_get_monotonic_time() < scanner_due_at(scanner) ||
           begin_round(scanner, spool, error);
}

static const char *next_name(const Scanner *scanner)
{
    return scanner->listing->names->pdata[scanner->position];
}

bool scanner_has_fresh_batch(const Scanner *scanner, const Spool *spool)
{
    return scanner->listing && scanner->listing->names->len - scanner->position >= LARGE_BATCH &&
           !ledger_knows(spool->ledger, next_name(scanner));
}

bool scanner_take(Scanner *scanner, Spool *spool, const IntakeRules *rules, GError **error)
{
    if (!scanner->listing)
        return true;
    bool fresh = scanner_has_fresh_batch(scanner, spool);
    int64_t until = g_get_monotonic_time() + LONGEST_BATCH;
    g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    while (!round_is_over(scanner, spool) && batch->len < LARGEST_BATCH &&
           g_get_monotonic_time() < until) {
        const char *name = next_name(scanner);
        if (fresh && ledger_knows(spool->ledger, name))
            break;
        scanner->position++;
        if (!examine(scanner, spool, name, rules, batch, error))
            return false;
    }
    if (batch->len > 0 && !intake_commit(spool, batch, 0, error))
        return false;

    /* A new job frees the filed one that it follows. */
    for (unsigned i = 0; i < batch->len; i++)
        if (((const Job *)batch->pdata[i])->generation > 0)
            scanner_wake(scanner);
    if (round_is_over(scanner, spool))
        end_round(scanner, spool);
    return true;
}
