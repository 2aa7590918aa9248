#include "queue/reception.h"

#include "spool/reply_file.h"
#include "util/fs.h"

#include <errno.h>
#include <sys/statvfs.h>

/* The time of the last poll outlasts a restart if the next is at least this far off. */
#define LONG_INTERVAL (5 * MINUTE)
#define LAST_POLL "last poll"

#define STOCK_INTERVAL (5 * SECOND)

/* Nothing tells smm of room that others make. */
#define LOOK_FOR_ROOM_AFTER (500 * MILLISECOND)

/* Senders wait when less than a twentieth of the disk is free, unless that is more than this. What
 * is left is for the backups and outputs of what has come already. */
#define AMPLE_ROOM (UINT64_C(256) << 20)
#define AMPLE_INODES 10000
#define RESERVED_SHARE 20

static const int64_t start_steps[] = {SECOND, 2 * SECOND, 5 * SECOND, 15 * SECOND};

static const char disk_is_full[] = "the disk is nearly full, so senders must wait; free some space";

void reception_retry(Reception *reception)
{
    setback_retry_now(&reception->setback);
    reception->wants_poll = true;
}

void reception_close_door(Reception *reception)
{
    g_clear_pointer(&reception->door, door_free);
    reception->polling = false;
}

void reception_stop(Reception *reception)
{
    reception_close_door(reception);
    setback_clear(&reception->setback);
    g_free(reception->problem);
    *reception = (Reception){.keeper = reception->keeper};
}

static void suffer(Reception *reception, const Spool *spool, const Outcome *failure,
                   const int64_t *steps, size_t count)
{
    Setback *setback = &reception->setback;
    setback->needs_a_person = failure->verdict == VERDICT_SETUP_PROBLEM;
    g_autofree char *cause = reply_file_take(&spool->folder, failure->reason);
    if (g_strcmp0(setback->cause, cause) != 0)
        log_line(spool->log, "%s: %s", setback->needs_a_person ? "set-up problem" : "problem",
                 cause);
    setback_suffer(setback, cause, steps, count, failure->retry_after);
}

static void get_over(Reception *reception, Log *log)
{
    if (reception->setback.cause)
        log_line(log, "receiving works again");
    setback_clear(&reception->setback);
}

static bool listens(const Settings *settings)
{
    return *settings->receiving.access.address;
}

static bool polls_seldom(const Settings *settings)
{
    return !listens(settings) &&
           (settings->timetable.every == 0 || settings->timetable.every >= LONG_INTERVAL);
}

static void start(Reception *reception, const Queue *queue, ReceptionOrders orders)
{
    const Settings *settings = orders.settings;
    Log *log = queue->spool.log;
    DoorPlan plan = {.options = &settings->receiving,
                     .tray = queue->tray,
                     .log = log,
                     .reading = read_options_of(settings),
                     .duplicate_window = settings->duplicate_window,
                     .max_waiting = settings->max_waiting,
                     .once = orders.once,
                     .readings = queue->readings,
                     .keeper = reception->keeper};
    g_autoptr(GError) error = NULL;
    reception->door = door_new(&plan, &error);
    if (!reception->door) {
        Outcome failure = {.verdict = VERDICT_SETUP_PROBLEM, .reason = error->message};
        suffer(reception, &queue->spool, &failure, start_steps, G_N_ELEMENTS(start_steps));
        return;
    }
    get_over(reception, log);
    if (listens(settings))
        log_line(log, "listening for %s on %s", settings->receiving.source->name,
                 settings->receiving.access.address);
    g_autoptr(GString) last = g_string_new(NULL);
    if (polls_seldom(settings) && !orders.once &&
        tray_read_bookmark(queue->tray, span_of(LAST_POLL), last, NULL))
        reception->polled_at = g_ascii_strtoll(last->str, NULL, 10);
}

static bool disk_is_nearly_full(const Spool *spool)
{
    struct statvfs disk;
    return fstatvfs(spool->folder.fd, &disk) == 0 &&
           ((uint64_t)disk.f_bavail * disk.f_frsize <
                MIN(AMPLE_ROOM, (uint64_t)disk.f_blocks * disk.f_frsize / RESERVED_SHARE) ||
            disk.f_favail < MIN(AMPLE_INODES, disk.f_files / RESERVED_SHARE));
}

static bool inbox_is_full(const Spool *spool, uint64_t most)
{
    g_autoptr(DIR) listing = fs_list(spool_place(spool, PLACE_REQUEST));
    uint64_t count = 0;
    for (struct dirent *entry; listing && count < most && (entry = fs_next_entry(listing));)
        count += !name_is_ignored(entry->d_name);
    return count >= most;
}

static void look_again_in(Reception *reception, int64_t time)
{
    if (time != NEVER)
        reception->due_at = MIN(reception->due_at, g_get_monotonic_time() + time);
}

/* Why senders must wait, other than for the messages that the door counts itself; or NULL. */
static const char *find_pushback(Reception *reception, const Spool *spool, const Settings *settings)
{
    int64_t steady_for;
    Hours hours = {HOURS_UNSET, HOURS_UNSET, settings->hours.blocked};
    bool blocked = !hours_include(hours, g_get_real_time(), &steady_for);
    look_again_in(reception, steady_for);
    if (blocked)
        return "it is within Blocked Times, so senders must wait";

    bool full = disk_is_nearly_full(spool);
    if (!full && !(settings->max_waiting && settings_make_an_inbox(settings) &&
                   inbox_is_full(spool, settings->max_waiting)))
        return NULL;
    look_again_in(reception, LOOK_FOR_ROOM_AFTER);
    return full ? disk_is_full : "the inbox holds Max Waiting files, so senders must wait";
}

static void review_door(Reception *reception, const Queue *queue, ReceptionOrders orders)
{
    const Spool *spool = &queue->spool;
    const char *pushback = find_pushback(reception, spool, orders.settings);
    if (pushback != reception->pushback)
        log_line(spool->log, "%s", pushback ? pushback : "senders need no longer wait");
    reception->pushback = pushback;

    char *problem = door_review(
        reception->door, orders.may_receive && queue->recovered && !pushback && !spool->recalling,
        spool->passed, &reception->due_at);
    if (problem && g_strcmp0(problem, reception->problem) != 0)
        log_line(spool->log, "problem: %s; senders must wait until that works again", problem);
    g_free(reception->problem);
    reception->problem = !problem && pushback == disk_is_full ? g_strdup(pushback) : problem;
}

static void end_poll(Reception *reception, const Queue *queue, const Settings *settings)
{
    Outcome failure = {0};
    if (!door_end_poll(reception->door, &failure)) {
        if (door_poll_works(reception->door))
            get_over(reception, queue->spool.log);
        return;
    }
    reception->polling = false;
    reception->stock_due_at = 0;
    if (failure.verdict != VERDICT_NONE) {
        const GArray *steps = settings->retry_schedule;
        suffer(reception, &queue->spool, &failure, &g_array_index(steps, int64_t, 0), steps->len);
        outcome_clear(&failure);
        return;
    }
    get_over(reception, queue->spool.log);
    /* One that was cut short by push-back goes on as soon as it can. */
    reception->has_polled = !door_poll_is_unfinished(reception->door);
    reception->wants_poll |= !reception->has_polled || !door_is_open(reception->door);
    if (reception->wants_poll)
        return;
    reception->polled_at = reception->poll_began_at;
    g_autofree char *time = g_strdup_printf("%" G_GINT64_FORMAT, reception->polled_at);
    Bookmark last = {span_of(LAST_POLL), span_of(time), 0};
    if (polls_seldom(settings) &&
        !tray_store(queue->tray, (Deposit){.bookmarks = &last, .bookmark_count = 1}, NULL))
        log_line(queue->spool.log, "cannot note the time of this run; a restart will repeat it");
}

static void poll_if_due(Reception *reception, const Queue *queue, ReceptionOrders orders)
{
    if (reception->polling || (orders.once && reception->has_polled) ||
        setback_wait(&reception->setback) || !door_is_open(reception->door))
        return;
    int64_t now = g_get_real_time();
    /* A clock that was set back must not put the next run off. */
    if (reception->polled_at && reception->polled_at <= now && !reception->setback.cause &&
        !reception->wants_poll) {
        int64_t wait = timetable_next(orders.settings->timetable, reception->polled_at) - now;
        if (wait > 0) {
            look_again_in(reception, wait);
            return;
        }
    }
    g_autoptr(GError) error = NULL;
    reception->poll_began_at = now;
    reception->has_polled = true;
    reception->wants_poll = false;
    reception->polling = door_start_poll(reception->door, &error);
    if (!reception->polling)
        suffer(reception, &queue->spool,
               &(Outcome){.verdict = VERDICT_TRY_LATER, .reason = error->message}, start_steps,
               G_N_ELEMENTS(start_steps));
}

static void take_stock(Reception *reception, const Queue *queue, const Settings *settings)
{
    int64_t now = g_get_monotonic_time();
    bool caught_up =
        queue->spool.passed != reception->stock_passed && door_is_drained(reception->door);
    if (reception->polling || (now < reception->stock_due_at && !caught_up))
        return;
    reception->stock_due_at = now + STOCK_INTERVAL;
    reception->stock_passed = queue->spool.passed;
    int64_t next = g_get_real_time();
    if (reception->setback.retry_at)
        next += MAX(reception->setback.retry_at - now, 0);
    else if (reception->polled_at && !reception->wants_poll)
        next = timetable_next(settings->timetable, reception->polled_at);
    settings->receiving.source->take_stock(reception->door, next);
}

/* What was lent may be sent only while its source's run lasts and the folder is sending. */
static void review_loans(Reception *reception, Queue *queue, ReceptionOrders orders)
{
    Spool *spool = &queue->spool;
    bool holds_some = spool->passed < spool->taken || tray_has_news(queue->tray);
    bool was_recalling = spool->recalling;
    spool->recalling = reception->polling ? was_recalling || !orders.is_sending
                                          : holds_some || !orders.is_sending || !queue->recovered;
    if (spool->recalling && (!was_recalling || spool->taken != reception->recalled_through)) {
        reception->recall_is_due = true;
        reception->recalled_through = spool->taken;
        reception->due_at = 1;
    }
}

void reception_prepare(const Reception *reception, Queue *queue, const Settings *settings)
{
    const Source *source = settings ? settings->receiving.source : NULL;
    if (!reception->door)
        queue->spool.recalling = source && source->lends;
}

void reception_step(Reception *reception, Queue *queue, ReceptionOrders orders)
{
    const Settings *settings = orders.settings;
    reception->due_at = 0;
    if (!settings || !settings->receiving.source || settings->faults->len > 0 ||
        (orders.once && listens(settings)))
        return;
    reception->due_at = NEVER;
    if (!reception->door && orders.may_receive && !setback_wait(&reception->setback))
        start(reception, queue, orders);
    if (reception->polling)
        end_poll(reception, queue, settings);
    if (settings->receiving.source->lends)
        review_loans(reception, queue, orders);
    if (reception->door)
        review_door(reception, queue, orders);
    if (reception->door && settings->receiving.source->take_stock)
        take_stock(reception, queue, settings);
    if (reception->door && !listens(settings))
        poll_if_due(reception, queue, orders);
    if (reception->setback.retry_at && !orders.once)
        reception->due_at = MIN(reception->due_at, reception->setback.retry_at);
}
