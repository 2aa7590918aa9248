#include "queue/connection.h"

#include "queue/queue.h"
#include "queue/setback.h"
#include "queue/settings_watch.h"
#include "spool/lock.h"
#include "spool/marker.h"
#include "util/fs.h"

#include <errno.h>

/* How long a reply may still take once smm has been told to stop, or given another URL. */
#define GRACE (5 * SECOND)
#define WARM_TIME (60 * SECOND)

/* Connections found this soon after the first are taken to have been there all along. */
#define START_UP_TIME (250 * MILLISECOND)

/* How long `run --once` waits for a config that is being saved. */
#define LONGEST_WAIT_FOR_SETTINGS (10 * SECOND)

static const int64_t disk_retry_steps[] = {SECOND, 2 * SECOND, 4 * SECOND, 8 * SECOND};

struct Connection {
    char *path;
    ServeMode mode;
    Bell bell;
    Arrivals *arrivals;
    int64_t made_at;
    bool found_at_start;

    Log *log;
    Lock lock;
    Marker marker;
    SettingsWatch settings;
    Queue queue;
    QueueState state;

    Setback destination;
    Setback disk;
    int64_t warm_until;
    bool off_duty;
    int64_t duty_changes_at; /* or 0 */
    unsigned deferred;       /* nudges that came while the folder could not be served */
    int64_t cancel_at;       /* when to give up what is in flight, or 0 */

    /* Why sending is being wound down. */
    bool stopping;
    bool settings_ready;
    bool displaced; /* the folder, its lock or its config is not where it was */
};

Connection *connection_new(const char *path, ServeMode mode)
{
    static _Atomic int64_t first_made_at;
    Connection *connection = g_new0(Connection, 1);
    connection->path = g_strdup(path);
    connection->mode = mode;
    connection->made_at = g_get_monotonic_time();
    int64_t first = 0;
    connection->found_at_start =
        atomic_compare_exchange_strong(&first_made_at, &first, connection->made_at) ||
        connection->made_at - first < START_UP_TIME || mode == SERVE_ONCE;
    bell_init(&connection->bell);
    connection->arrivals = arrivals_new();
    connection->log = log_new();
    queue_init(&connection->queue, connection->log, &connection->bell, connection->arrivals);
    return connection;
}

void connection_free(Connection *connection)
{
    queue_clear(&connection->queue);
    settings_watch_clear(&connection->settings);
    setback_clear(&connection->destination);
    setback_clear(&connection->disk);
    log_free(connection->log);
    arrivals_free(connection->arrivals);
    bell_clear(&connection->bell);
    g_free(connection->path);
    g_free(connection);
}

Arrivals *connection_arrivals(Connection *connection)
{
    return connection->arrivals;
}

void connection_nudge(Connection *connection, unsigned nudges)
{
    bell_ring(&connection->bell, nudges);
}

unsigned connection_unheeded(Connection *connection)
{
    return bell_peek(&connection->bell);
}

static const Folder *folder_of(const Connection *connection)
{
    return &connection->queue.spool.folder;
}

static void suffer_disk_error(Connection *connection, const GError *error)
{
    Setback *disk = &connection->disk;
    if (g_strcmp0(disk->cause, error->message) != 0)
        log_line(connection->log, "problem: %s; sending pauses until the disk works again",
                 error->message);
    disk->needs_a_person = error->code == 0 || error->code == EACCES || error->code == EPERM;
    setback_suffer(disk, error->message, disk_retry_steps, G_N_ELEMENTS(disk_retry_steps), 0);
}

static void suffer_failure(Connection *connection, const Outcome *failure)
{
    const GArray *steps = connection->settings.current->retry_schedule;
    Setback *setback = &connection->destination;
    int64_t wait = setback_suffer(setback, failure->reason, &g_array_index(steps, int64_t, 0),
                                  steps->len, failure->retry_after);
    setback->needs_a_person = failure->verdict == VERDICT_SETUP_PROBLEM;
    g_autofree char *next =
        connection->mode == SERVE_ONCE
            ? g_strdup("on the next run")
            : g_strconcat("at ", clock_text(g_get_real_time() + wait).text, NULL);
    log_line(connection->log, "%s: %s; next retry %s",
             setback->needs_a_person ? "set-up problem" : "problem", failure->reason, next);
}

static void get_over(Connection *connection, Setback *setback, const char *news)
{
    if (setback->cause)
        log_line(connection->log, "%s", news);
    setback_clear(setback);
}

static Standing standing_of(const Connection *connection, const char **problem)
{
    const Settings *settings = connection->settings.current;
    if (settings && settings->faults->len > 0 && !connection->disk.cause) {
        *problem = settings->faults->pdata[0];
        return STANDING_SETUP_PROBLEM;
    }
    const Setback *setback = connection->disk.cause ? &connection->disk : &connection->destination;
    *problem = setback->cause;
    if (!setback->cause) {
        *problem = connection->queue.scanner.no_room;
        if (*problem)
            return STANDING_TRY_LATER;
        return connection->off_duty && connection->state.has_backlog ? STANDING_OFF_DUTY
                                                                     : STANDING_WELL;
    }
    return setback->needs_a_person ? STANDING_SETUP_PROBLEM : STANDING_TRY_LATER;
}

static Status status_of(const Connection *connection)
{
    static const Status by_activity[] = {
        [ACTIVITY_NONE] = STATUS_WAITING,
        [ACTIVITY_LOOKING] = STATUS_LOOKING,
        [ACTIVITY_PREPARING] = STATUS_PREPARING,
        [ACTIVITY_SENDING] = STATUS_SENDING,
    };
    const char *problem;
    Standing standing = standing_of(connection, &problem);
    if (standing == STANDING_SETUP_PROBLEM)
        return STATUS_SETUP_PROBLEM;
    /* An outage does not matter outside the hours of sending, but a failing disk does. */
    if (connection->off_duty && !connection->disk.cause && !connection->queue.scanner.no_room)
        return STATUS_DISABLED;
    if (standing == STANDING_TRY_LATER)
        return STATUS_PROBLEM;
    return connection->settings.current ? by_activity[connection->state.activity] : STATUS_STARTING;
}

/* The log first, so that whoever sees the marker finds the reason. */
static void publish(Connection *connection, Status status)
{
    const Folder *folder = folder_of(connection);
    log_flush(connection->log, folder->fd, folder->group);
    marker_show(&connection->marker, folder, status);
}

static bool has_config(const Folder *folder)
{
    return fs_exists(folder->fd, SETTINGS_NAME) || errno != ENOENT;
}

static void cancel_after_grace(Connection *connection)
{
    if (!connection->cancel_at && connection->queue.shift)
        connection->cancel_at = g_get_monotonic_time() + GRACE;
}

static void review_settings(Connection *connection)
{
    SettingsWatch *watch = &connection->settings;
    connection->settings_ready =
        settings_watch_review(watch, connection->path, connection->found_at_start);
    if (connection->settings_ready && watch->current &&
        !g_str_equal(watch->current->shown_url, watch->next->shown_url))
        cancel_after_grace(connection);
}

static void heed(Connection *connection, unsigned nudges)
{
    int64_t now = g_get_monotonic_time();
    if ((nudges & NUDGE_STOP) && !connection->stopping) {
        connection->stopping = true;
        cancel_after_grace(connection);
    }
    if (nudges & NUDGE_RETRY) {
        setback_retry_now(&connection->destination);
        setback_retry_now(&connection->disk);
    }
    if (nudges & (NUDGE_REQUESTS | NUDGE_SCAN | NUDGE_RETRY | NUDGE_SETTINGS))
        queue_look(&connection->queue, nudges & (NUDGE_SCAN | NUDGE_RETRY));

    const SettingsWatch *settings = &connection->settings;
    bool look_around = nudges & (NUDGE_SETTINGS | NUDGE_SCAN | NUDGE_RETRY);
    if (look_around && connection->state.busy) {
        const Folder *folder = folder_of(connection);
        connection->displaced |= !folder_is_in_place(folder, connection->path) ||
                                 !lock_is_held(&connection->lock, folder) || !has_config(folder);
    }
    if (look_around || !settings->current || (settings->due_at && now >= settings->due_at))
        review_settings(connection);
}

static void adopt_settings(Connection *connection)
{
    lanes_close_sessions(connection->queue.lanes);
    settings_watch_adopt(&connection->settings, connection->log);
    connection->settings_ready = false;
    setback_retry_now(&connection->destination);
    scanner_reset(&connection->queue.scanner);
}

static bool must_wait(const Connection *connection, Setback *setback)
{
    return connection->mode == SERVE_ONCE ? setback->cause != NULL : setback_wait(setback);
}

static void review_duty(Connection *connection)
{
    const Settings *settings = connection->settings.current;
    int64_t steady_for = NEVER;
    bool off_duty = settings && !hours_include(settings->hours, g_get_real_time(), &steady_for);
    if (off_duty && !connection->off_duty)
        log_line(connection->log, "outside the sending window; sending starts at %s",
                 clock_text(g_get_real_time() + steady_for + SECOND / 2).text);
    if (!off_duty && connection->off_duty) {
        log_line(connection->log, "the sending window is open");
        setback_retry_now(&connection->destination);
    }
    connection->off_duty = off_duty;
    connection->duty_changes_at = steady_for == NEVER ? 0 : g_get_monotonic_time() + steady_for;
}

static Orders orders_for(Connection *connection)
{
    const Settings *settings = connection->settings.current;
    bool waiting = must_wait(connection, &connection->destination);
    bool working = !must_wait(connection, &connection->disk) && settings && !connection->stopping &&
                   !connection->displaced;
    return (Orders){
        .settings = settings,
        .take_in = working,
        .send = working && !waiting && !connection->off_duty && !connection->settings_ready &&
                settings->faults->len == 0,
    };
}

static void step(Connection *connection)
{
    if (connection->settings_ready && !connection->queue.shift)
        adopt_settings(connection);
    if (connection->cancel_at && g_get_monotonic_time() >= connection->cancel_at) {
        lanes_cancel(connection->queue.lanes);
        connection->cancel_at = 0;
    }

    settings_watch_remind(&connection->settings, connection->log);
    review_duty(connection);
    Orders orders = orders_for(connection);
    QueueState *state = &connection->state;
    g_autoptr(GError) error = NULL;
    if (!queue_step(&connection->queue, &orders, state, &error))
        suffer_disk_error(connection, error);
    else if (orders.take_in && (state->answered || !state->busy))
        get_over(connection, &connection->disk, "the disk works again");

    if (state->answered || !state->has_backlog)
        get_over(connection, &connection->destination, "sending works again");
    if (state->answered)
        connection->warm_until = g_get_monotonic_time() + WARM_TIME;
    if (state->failure.verdict != VERDICT_NONE && !connection->stopping)
        suffer_failure(connection, &state->failure);
    outcome_clear(&state->failure);
    if (!connection->queue.shift)
        connection->cancel_at = 0;
}

static int64_t sooner(int64_t time, int64_t other)
{
    return other > 0 ? MIN(time, other) : time;
}

static int64_t next_step_at(const Connection *connection)
{
    int64_t time = sooner(connection->state.due_at, connection->cancel_at);
    if (connection->stopping)
        return time;
    if (connection->settings_ready && !connection->queue.shift)
        return 0;
    time = sooner(time, connection->duty_changes_at);
    if (connection->mode == SERVE_FOR_EVER)
        time = sooner(sooner(time, connection->destination.retry_at), connection->disk.retry_at);
    return sooner(time, connection->settings.due_at);
}

static void work(Connection *connection, unsigned nudges)
{
    for (;; nudges = bell_wait(&connection->bell, next_step_at(connection))) {
        heed(connection, nudges);
        step(connection);
        if (!connection->state.busy)
            return;
        publish(connection, status_of(connection));
    }
}

static void let_go(Connection *connection)
{
    lanes_close_sessions(connection->queue.lanes);
    queue_forget(&connection->queue);
    lock_release(&connection->lock);
    connection->marker = (Marker){0};
}

static bool hold_lock(Connection *connection, GError **error)
{
    Folder *folder = &connection->queue.spool.folder;
    if (lock_is_held(&connection->lock, folder))
        return lock_requests(folder, error);
    connection->marker = (Marker){0};
    if (!lock_acquire(&connection->lock, folder, error) || !lock_requests(folder, error))
        return false;
    if (connection->mode == SERVE_FOR_EVER)
        log_line(connection->log, "started");
    return true;
}

/* With `run --once`, only what is about to become ready is waited for. */
static int64_t wake_time(Connection *connection)
{
    int64_t now = g_get_monotonic_time();
    if (connection->stopping)
        return NEVER;
    if (connection->displaced)
        return now;
    if (connection->mode == SERVE_FOR_EVER) {
        bool warm = now < connection->warm_until && lanes_keep_warm(connection->queue.lanes);
        if (!warm)
            lanes_close_sessions(connection->queue.lanes);
        return sooner(next_step_at(connection), warm ? connection->warm_until : 0);
    }
    if (!connection->settings.current && now - connection->made_at > LONGEST_WAIT_FOR_SETTINGS) {
        setback_suffer(&connection->disk, SETTINGS_NAME " is being written", disk_retry_steps, 1,
                       0);
        return NEVER;
    }
    const Scanner *scanner = &connection->queue.scanner;
    bool expecting = scanner->expecting || scanner->next_round_at == 0;
    bool more = !connection->settings.current || connection->settings_ready ||
                (expecting && connection->state.due_at != NEVER);
    if (!more || !lanes_keep_warm(connection->queue.lanes))
        lanes_close_sessions(connection->queue.lanes);
    return more ? next_step_at(connection) : NEVER;
}

static Report report_of(Connection *connection)
{
    Queue *queue = &connection->queue;
    Report report = {
        .wake_at = wake_time(connection),
        .accepted = queue->totals.accepted,
        .rejected = queue->totals.rejected,
        .held_files = held_count(&queue->scanner.held) + queue->spool.dropped_jobs,
    };
    report.standing = standing_of(connection, &report.problem);
    Stamp requests;
    if (stamp_fd(spool_place(&queue->spool, PLACE_REQUEST), &requests)) {
        report.request_folder = folder_of(connection)->names[PLACE_REQUEST];
        report.request_inode = requests.inode;
    }
    return report;
}

static void sign_off(Connection *connection)
{
    if (connection->mode == SERVE_FOR_EVER)
        log_line(connection->log, "stopped");
    Status status = status_of(connection);
    bool left_unfinished = status != STATUS_PROBLEM && status != STATUS_SETUP_PROBLEM &&
                           status != STATUS_DISABLED &&
                           (connection->state.has_backlog || status != STATUS_WAITING);
    publish(connection,
            connection->mode == SERVE_FOR_EVER || left_unfinished ? STATUS_STOPPED : status);
}

static Report refuse(Connection *connection, const GError *error, unsigned nudges)
{
    const Totals *totals = &connection->queue.totals;
    Report report = {.wake_at = NEVER, .accepted = totals->accepted, .rejected = totals->rejected};
    if (!error || error->code == ENOENT || error->code == ENOTDIR || error->code == ELOOP) {
        report.standing = STANDING_GONE;
    } else if (error->code == EWOULDBLOCK) {
        report.standing = STANDING_LOCKED_OUT;
        report.problem = g_intern_string(error->message);
    } else {
        suffer_disk_error(connection, error);
        report.standing = standing_of(connection, &report.problem);
        if (connection->mode == SERVE_FOR_EVER && !(nudges & NUDGE_STOP))
            report.wake_at = connection->disk.retry_at;
    }
    if (report.wake_at == NEVER)
        let_go(connection);
    connection->stopping |= (nudges & NUDGE_STOP) != 0;
    connection->deferred = nudges;
    return report;
}

static Report serve_open_folder(Connection *connection, unsigned nudges)
{
    const Folder *folder = folder_of(connection);
    if (!has_config(folder)) {
        if (lock_is_held(&connection->lock, folder)) {
            log_line(connection->log, "stopped, as " SETTINGS_NAME " is gone");
            publish(connection, STATUS_STOPPED);
        }
        return refuse(connection, NULL, nudges);
    }
    if ((nudges & NUDGE_STOP) && !connection->lock.is_held)
        return refuse(connection, NULL, nudges);
    g_autoptr(GError) error = NULL;
    if (!hold_lock(connection, &error))
        return refuse(connection, error, nudges);

    connection->displaced = false;
    work(connection, nudges);
    Report report = report_of(connection);
    if (connection->stopping)
        sign_off(connection);
    else
        publish(connection, status_of(connection));
    return report;
}

Report connection_serve(Connection *connection)
{
    unsigned nudges = bell_wait(&connection->bell, 0) | (connection->stopping ? NUDGE_STOP : 0);
    nudges |= connection->deferred;
    connection->deferred = 0;
    g_autoptr(GError) error = NULL;
    if (!queue_open(&connection->queue, connection->path, &error))
        return refuse(connection, error, nudges);
    Report report = serve_open_folder(connection, nudges);
    queue_close(&connection->queue);
    if (connection->stopping)
        let_go(connection);
    return report;
}
