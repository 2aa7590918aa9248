#include "queue/connection.h"

#include "queue/standing.h"
#include "spool/wishes.h"
#include "util/fs.h"

#include <errno.h>

/* How long a reply may still take once smm has been told to stop, or given another URL. */
#define GRACE (5 * SECOND)
#define WARM_TIME (60 * SECOND)

/* Connections found this soon after the first are taken to have been there all along. */
#define START_UP_TIME (250 * MILLISECOND)

/* How long `run --once` waits for a config that is being saved. */
#define LONGEST_WAIT_FOR_SETTINGS (10 * SECOND)

static void wake(void *data)
{
    Connection *connection = data;
    bell_ring(&connection->bell, 0);
    waker_wake(connection->caller);
}

Connection *connection_new(const char *path, ServeMode mode, Waker caller)
{
    static _Atomic int64_t first_made_at;
    Connection *connection = g_new0(Connection, 1);
    connection->path = g_strdup(path);
    connection->mode = mode;
    connection->recall.located = true;
    connection->caller = caller;
    connection->reception.keeper = (Waker){wake, connection};
    connection->made_at = g_get_monotonic_time();
    int64_t first = 0;
    connection->found_at_start =
        atomic_compare_exchange_strong(&first_made_at, &first, connection->made_at) ||
        connection->made_at - first < START_UP_TIME || mode != SERVE_FOR_EVER;
    bell_init(&connection->bell);
    connection->arrivals = arrivals_new();
    connection->log = log_new();
    log_set_waker(connection->log, (Waker){wake, connection});
    queue_init(&connection->queue, connection->log, &connection->bell, connection->arrivals);
    readings_set_waker(connection->queue.readings, (Waker){wake, connection});
    return connection;
}

void connection_free(Connection *connection)
{
    readings_set_waker(connection->queue.readings, (Waker){0});
    queue_clear(&connection->queue);
    settings_watch_clear(&connection->settings);
    setback_clear(&connection->destination);
    setback_clear(&connection->disk);
    vigil_clear(&connection->vigil);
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

/* Returns the nudges that they amount to. */
static unsigned collect_wishes(Connection *connection)
{
    const Folder *folder = folder_of(connection);
    connection->duty.paused = wish_stands(folder, WISH_PAUSE);
    for (Wish wish = WISH_SKIP_MESSAGE; wish <= WISH_SKIP_FILE && !connection->skipping; wish++) {
        connection->skipping = wish_turn_into(folder, wish, WISH_SKIPPING);
        connection->skip = (Skip){.whole_file = wish == WISH_SKIP_FILE};
    }
    if (connection->skipping)
        cancel_after_grace(connection);
    return wish_withdraw(folder, WISH_RETRY) ? NUDGE_RETRY : 0;
}

static void end_skip(Connection *connection)
{
    log_line(connection->log, "messages skipped: %" G_GUINT64_FORMAT, connection->skip.count);
    connection->skipping = false;
    wish_withdraw(folder_of(connection), WISH_SKIPPING);
    setback_retry_now(&connection->destination);
}

static void heed(Connection *connection, unsigned nudges)
{
    if (nudges & (NUDGE_SETTINGS | NUDGE_SCAN | NUDGE_RETRY))
        nudges |= collect_wishes(connection);
    int64_t now = g_get_monotonic_time();
    if ((nudges & NUDGE_STOP) && !connection->stopping) {
        connection->stopping = true;
        cancel_after_grace(connection);
    }
    if (nudges & NUDGE_RETRY) {
        setback_retry_now(&connection->destination);
        setback_retry_now(&connection->disk);
        reception_retry(&connection->reception);
    }
    if (nudges & (NUDGE_REQUESTS | NUDGE_SCAN | NUDGE_RETRY | NUDGE_SETTINGS))
        queue_look(&connection->queue, nudges & (NUDGE_SCAN | NUDGE_RETRY));

    const SettingsWatch *settings = &connection->settings;
    bool look_around = nudges & (NUDGE_SETTINGS | NUDGE_SCAN | NUDGE_RETRY);
    if (look_around)
        tray_look(connection->queue.tray, folder_of(connection)->fd, false);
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
    lanes_detach(connection->queue.lanes);
    reception_stop(&connection->reception);
    readings_forget_all(connection->queue.readings);
    settings_watch_adopt(&connection->settings, connection->log);
    connection->settings_ready = false;
    setback_retry_now(&connection->destination);
    scanner_reset(&connection->queue.scanner);
}

static bool must_wait(const Connection *connection, Setback *setback)
{
    return connection->mode != SERVE_FOR_EVER ? setback->cause != NULL : setback_wait(setback);
}

/* Also on the way out: what is to be withdrawn may be holding back outcomes that must go home. */
static bool must_recall(Connection *connection)
{
    return connection->reception.recall_is_due && !connection->displaced &&
           !must_wait(connection, &connection->disk);
}

static Orders orders_for(Connection *connection)
{
    const Settings *settings = connection->settings.current;
    bool waiting = must_wait(connection, &connection->destination);
    bool working = !must_wait(connection, &connection->disk) && settings && !connection->stopping &&
                   !connection->displaced;
    bool fit = working && !connection->settings_ready && settings->faults->len == 0;
    return (Orders){
        .settings = settings,
        .take_in = working,
        .send = fit && !waiting && !connection->duty.off && connection->mode != SERVE_WISHES,
        .skip = fit && connection->skipping ? &connection->skip
                : must_recall(connection)   ? &connection->recall
                                            : NULL,
    };
}

static void summon(void *connection)
{
    connection_nudge(connection, NUDGE_RETRY);
    wake(connection);
}

static void attach(Connection *connection)
{
    const Settings *settings = connection->settings.current;
    if (!settings || settings->faults->len > 0 || connection->stopping || connection->queue.shift ||
        connection->mode == SERVE_WISHES || must_wait(connection, &connection->destination))
        return;
    g_autoptr(GError) error = NULL;
    if (!lanes_attach(connection->queue.lanes, settings->destinations->pdata[0],
                      (Waker){summon, connection}, &error))
        standing_suffer_failure(
            connection, &(Outcome){.verdict = VERDICT_SETUP_PROBLEM, .reason = error->message});
    connection->unattached = error != NULL;
}

/* A worker that has given its messages up has not seen its destination come back. */
static bool trouble_is_moot(const Connection *connection)
{
    const Settings *settings = connection->settings.current;
    const Source *source = settings ? settings->receiving.source : NULL;
    return !connection->state.has_backlog && !connection->unattached && !(source && source->lends);
}

static void watch_pending(Connection *connection)
{
    bool stalled = vigil_review(&connection->vigil, &connection->state,
                                connection->settings.current, connection->log);
    if (stalled && connection->mode != SERVE_FOR_EVER && !connection->destination.cause) {
        g_autofree char *reason = g_strdup("messages were handed over, but no outcome has come "
                                           "within Timeout");
        standing_suffer_failure(connection,
                                &(Outcome){.verdict = VERDICT_TRY_LATER, .reason = reason});
    }
}

static void apply_changes(Connection *connection)
{
    bool adopts =
        connection->settings_ready && !connection->queue.shift && !must_recall(connection);
    if (adopts)
        adopt_settings(connection);
    if (connection->cancel_at && g_get_monotonic_time() >= connection->cancel_at) {
        lanes_cancel(connection->queue.lanes);
        connection->cancel_at = 0;
    }
    settings_watch_remind(&connection->settings, connection->log);
    if (duty_review(&connection->duty, connection->settings.current, connection->log))
        setback_retry_now(&connection->destination);
    /* No try will soon show whether the new settings have mended it. */
    if (adopts && connection->duty.off)
        setback_clear(&connection->destination);
    attach(connection);
}

static void step_queue(Connection *connection, const Orders *orders)
{
    QueueState *state = &connection->state;
    g_autoptr(GError) error = NULL;
    if (!queue_step(&connection->queue, orders, state, &error))
        standing_suffer_disk_error(connection, error);
    else if (orders->take_in && (state->answered || !state->busy))
        standing_get_over(connection, &connection->disk, "the disk works again");
    if (!connection->queue.shift)
        connection->cancel_at = 0;
}

static void review_destination(Connection *connection, const Orders *orders)
{
    QueueState *state = &connection->state;
    /* Answers from before a failure say nothing of it. */
    if ((state->answered && orders->send) || trouble_is_moot(connection))
        standing_get_over(connection, &connection->destination, "sending works again");
    if (state->answered)
        connection->warm_until = g_get_monotonic_time() + WARM_TIME;
    if (state->failure.verdict != VERDICT_NONE && !connection->stopping)
        standing_suffer_failure(connection, &state->failure);
    outcome_clear(&state->failure);
    watch_pending(connection);
}

static void review_skip(Connection *connection, const Orders *orders)
{
    const Skip *done = connection->state.skipped ? orders->skip : NULL;
    if (done == &connection->recall)
        connection->reception.recall_is_due = false;
    /* A skip that cannot be made now must not take a person by surprise later. */
    bool unfit = orders->settings && !orders->skip && !connection->settings_ready;
    if (connection->skipping && (done == &connection->skip || unfit))
        end_skip(connection);
}

static void step_reception(Connection *connection, const Orders *orders)
{
    QueueState *state = &connection->state;
    bool may_receive =
        orders->take_in && !connection->disk.cause && connection->mode != SERVE_WISHES;
    reception_step(&connection->reception, &connection->queue,
                   (ReceptionOrders){orders->settings, connection->mode != SERVE_FOR_EVER,
                                     may_receive, orders_for(connection).send});
    if (must_recall(connection)) {
        state->busy = true;
        state->due_at = connection->queue.shift && orders->skip ? state->due_at : 0;
    }
    /* A single run ends with its poll, and takes what that stored. */
    if (connection->mode == SERVE_ONCE && may_receive &&
        (connection->reception.polling ||
         (orders->settings->format && tray_has_news(connection->queue.tray))))
        state->busy = true;
    tray_rest(connection->queue.tray);
}

static void step(Connection *connection)
{
    apply_changes(connection);
    Orders orders = orders_for(connection);
    reception_prepare(&connection->reception, &connection->queue, orders.settings);
    step_queue(connection, &orders);
    review_destination(connection, &orders);
    review_skip(connection, &orders);
    step_reception(connection, &orders);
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
    time = sooner(sooner(time, connection->duty.changes_at), connection->reception.due_at);
    time = sooner(time, herald_due_at(&connection->herald, connection->queue.readings));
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
        standing_publish(connection, standing_status(connection));
    }
}

static void let_go(Connection *connection)
{
    reception_stop(&connection->reception);
    if (connection->queue.tray)
        tray_set_keeper(connection->queue.tray, (Waker){0});
    g_clear_pointer(&connection->queue.tray, tray_release);
    lanes_detach(connection->queue.lanes);
    queue_forget(&connection->queue);
    lock_release(&connection->lock);
}

static bool hold_lock(Connection *connection, GError **error)
{
    Folder *folder = &connection->queue.spool.folder;
    if (lock_is_held(&connection->lock, folder))
        return lock_requests(folder, error);
    if (!lock_acquire(&connection->lock, folder, error) || !lock_requests(folder, error))
        return false;
    herald_begin(&connection->herald, folder, connection->log);
    wish_withdraw(folder, WISH_SKIPPING);
    connection->deferred |= NUDGE_SETTINGS;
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
        setback_suffer(&connection->disk, SETTINGS_NAME " is being written", &(int64_t){SECOND}, 1,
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
    Status status = standing_status(connection);
    reception_close_door(&connection->reception);
    if (connection->mode == SERVE_FOR_EVER)
        log_line(connection->log, "stopped");
    bool left_unfinished = status != STATUS_PROBLEM && status != STATUS_SETUP_PROBLEM &&
                           status != STATUS_DISABLED &&
                           (connection->state.has_backlog || status != STATUS_WAITING);
    standing_publish(connection, connection->mode == SERVE_FOR_EVER || left_unfinished
                                     ? STATUS_STOPPED
                                     : status);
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
        standing_suffer_disk_error(connection, error);
        report.standing = standing_of(connection, &report.problem);
        if (connection->mode == SERVE_FOR_EVER && !(nudges & NUDGE_STOP))
            report.wake_at = connection->disk.retry_at;
    }
    if (report.wake_at == NEVER)
        let_go(connection);
    connection->stopping |= (nudges & NUDGE_STOP) != 0;
    connection->deferred |= nudges;
    return report;
}

static Report serve_open_folder(Connection *connection, unsigned nudges)
{
    const Folder *folder = folder_of(connection);
    if (!has_config(folder)) {
        if (lock_is_held(&connection->lock, folder)) {
            log_line(connection->log, "stopped, as " SETTINGS_NAME " is gone");
            standing_publish(connection, STATUS_STOPPED);
        }
        return refuse(connection, NULL, nudges);
    }
    if ((nudges & NUDGE_STOP) && !connection->lock.is_held)
        return refuse(connection, NULL, nudges);
    g_autoptr(GError) error = NULL;
    if (!hold_lock(connection, &error))
        return refuse(connection, error, nudges);

    if (!connection->queue.tray) {
        connection->queue.tray = tray_hold(connection->path);
        tray_set_keeper(connection->queue.tray, connection->reception.keeper);
    }
    connection->displaced = false;
    nudges |= connection->deferred;
    connection->deferred = 0;
    work(connection, nudges);
    if (!bell_peek(&connection->bell))
        lanes_rest(connection->queue.lanes);
    Report report = report_of(connection);
    if (connection->stopping)
        sign_off(connection);
    else
        standing_publish(connection, standing_status(connection));
    return report;
}

Report connection_serve(Connection *connection)
{
    unsigned nudges = bell_wait(&connection->bell, 0) | (connection->stopping ? NUDGE_STOP : 0);
    g_autoptr(GError) error = NULL;
    if (!queue_open(&connection->queue, connection->path, &error))
        return refuse(connection, error, nudges);
    Report report = serve_open_folder(connection, nudges);
    queue_close(&connection->queue);
    if (connection->stopping)
        let_go(connection);
    return report;
}
