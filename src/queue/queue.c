#include "queue/queue.h"

#include "spool/handover.h"
#include "spool/porter.h"
#include "spool/recovery.h"
#include "spool/retire.h"

#include <errno.h>

/* How long .work is written at a stretch: beside the lanes, and when nothing is being sent. */
#define VIEW_SLICE (50 * MILLISECOND)
#define IDLE_VIEW_SLICE SECOND

/* In a steady stream, what is received in this time shares a request. */
#define GATHERING_TIME (100 * MILLISECOND)

/* A source that lends brings no more until it has outcomes. */
#define GATHERING_TIME_OF_LOANS (20 * MILLISECOND)

/* A hand-over that finds no room lets what was taken before go first, as that frees some. This
 * outlasts the longest pause after a disk error. */
#define YIELDING_TIME (15 * SECOND)

void queue_init(Queue *queue, Log *log, Bell *bell, Arrivals *arrivals)
{
    *queue = (Queue){.spool.log = log,
                     .readings = readings_new(),
                     .bell = bell,
                     .pace.last_send_at = INT64_MIN / 2};
    queue->lanes = lanes_new(log, bell, queue->readings);
    scanner_init(&queue->scanner, arrivals);
}

void queue_clear(Queue *queue)
{
    queue_forget(queue);
    scanner_clear(&queue->scanner);
    suspects_clear(&queue->pace.suspects);
    lanes_free(queue->lanes);
    readings_free(queue->readings);
}

void queue_forget(Queue *queue)
{
    g_clear_pointer(&queue->spool.ledger, ledger_free);
    queue->view = (View){0};
    queue->recovered = false;
    scanner_reset(&queue->scanner);
}

bool queue_open(Queue *queue, const char *path, GError **error)
{
    Spool *spool = &queue->spool;
    if (!folder_open(&spool->folder, path, error))
        return false;
    sync_group_init(&spool->syncs, spool->folder.fd);
    return true;
}

static void drop_syncs(Spool *spool)
{
    sync_group_clear(&spool->syncs);
    spool->changed_places = 0;
}

void queue_close(Queue *queue)
{
    Spool *spool = &queue->spool;
    pruner_stop(&queue->pruner, spool);
    if (spool_place(spool, PLACE_REQUEST) >= 0)
        view_close(&queue->view, spool);
    if (spool->ledger && queue->recovered) {
        Tally tally = ledger_tally(spool->ledger);
        if (tally.unfiled + tally.filed == 0)
            g_clear_pointer(&spool->ledger, ledger_free);
    }
    spool->is_rooted &= !spool->folder.has_new_places;
    drop_syncs(spool);
    folder_close(&spool->folder);
}

void queue_look(Queue *queue, bool thorough)
{
    scanner_wake(&queue->scanner);
    if (thorough)
        view_doubt(&queue->view);
}

/* An idle queue opens only request/. */
static bool open_spool(Queue *queue, GError **error)
{
    Spool *spool = &queue->spool;
    if (!folder_open_place(&spool->folder, PLACE_REQUEST, error))
        return false;
    if (spool->ledger && spool_place(spool, PLACE_BACKUP_STAGE) < 0) {
        if (!folder_open_all_places(&spool->folder, error))
            return false;
        if (!ledger_is_in_place(spool->ledger, &spool->folder))
            queue_forget(queue);
    }
    if (queue->recovered)
        return true;
    drop_syncs(spool);
    spool->is_rooted = false;
    scanner_reset(&queue->scanner);
    tray_look(queue->tray, spool->folder.fd, true);
    g_autoptr(GError) trouble = NULL;
    queue->recovered = spool_recover(spool, &trouble);
    /* Read afresh, a damaged journal ends at the damage, and what follows is done again. */
    if (trouble && trouble->code == EBADMSG)
        queue_forget(queue);
    if (trouble)
        g_propagate_error(error, g_steal_pointer(&trouble));
    return queue->recovered;
}

static bool has_backlog(const Queue *queue)
{
    return queue->spool.ledger && ledger_tally(queue->spool.ledger).unfiled > 0;
}

static void begin_shift(Queue *queue, const Orders *orders)
{
    queue->shift_skip = orders->skip;
    Desk desk = {&queue->spool, &queue->view, &queue->scanner.held, &queue->totals, queue->tray};
    lanes_set_trace(queue->lanes,
                    trace_new(orders->settings, &queue->spool.folder, queue->spool.log));
    Repeats *repeats = lanes_repeats(queue->lanes);
    repeats->tray = queue->tray;
    repeats->window = orders->settings->duplicate_window;
    repeats->log = queue->spool.log;
    queue->shift =
        shift_new(&desk, orders->settings, queue->lanes, queue->bell, &queue->pace, orders->skip);
}

static bool work_shift(Queue *queue, const Orders *orders, ShiftState *shift, QueueState *state,
                       GError **error)
{
    state->skipped = orders->skip && !queue->shift && !has_backlog(queue);
    if (!queue->shift && (orders->send || orders->skip) && has_backlog(queue))
        begin_shift(queue, orders);
    if (!queue->shift)
        return true;
    if (orders->skip && !queue->shift_skip)
        window_locate(shift_window(queue->shift), orders->skip);
    if (queue->shift_skip != orders->skip || !(orders->send || orders->skip))
        shift_halt(queue->shift);
    if (!shift_step(queue->shift, shift, error))
        return false;

    state->answered = shift->answered;
    state->answers = shift->answers;
    state->pending_since = shift->pending_since;
    if (shift->failure) {
        outcome_set(&state->failure, shift->failure->verdict, "%s", shift->failure->reason);
        state->failure.retry_after = shift->failure->retry_after;
    }
    if (shift->over)
        g_clear_pointer(&queue->shift, shift_free);
    state->skipped =
        shift->over && !shift->interrupted && orders->skip && queue->shift_skip == orders->skip;
    state->busy = queue->shift || shift->interrupted || (orders->skip && shift->over);
    state->due_at = state->busy ? shift->due_at : NEVER;
    return true;
}

static bool take_in_and_work(Queue *queue, const Orders *orders, ShiftState *shift,
                             QueueState *state, GError **error)
{
    const Settings *settings = orders->settings;
    IntakeRules rules = {settings->format, read_options_of(settings), settings->settle_time};
    Porter *porter = orders->send && has_backlog(queue)
                         ? porter_start(&queue->scanner, &queue->spool, &rules)
                         : NULL;
    if (!porter)
        return scanner_take(&queue->scanner, &queue->spool, &rules, error) &&
               work_shift(queue, orders, shift, state, error);

    bool worked = work_shift(queue, orders, shift, state, error);
    state->busy = true;
    state->due_at = 0;
    return porter_finish(porter, worked ? error : NULL) && worked;
}

/* Sending comes first: .work is written only when it would not be out of date at once. */
static void show_backlog(Queue *queue, const Orders *orders, const ShiftState *shift,
                         QueueState *state)
{
    queue->view_complete = !state->has_backlog;
    if (!state->has_backlog || queue->scanner.listing || (queue->shift && !shift->slow))
        return;
    ReadOptions options = read_options_of(orders->settings);
    int64_t until = g_get_monotonic_time() + (queue->shift ? VIEW_SLICE : IDLE_VIEW_SLICE);
    queue->view_complete = view_build(&queue->view, &queue->spool, &options, until);
    if (!queue->view_complete) {
        state->busy = true;
        state->due_at = 0;
    }
}

static Activity activity_of(const Queue *queue, const ShiftState *shift, const QueueState *state)
{
    if (queue->shift && (queue->view_complete || shift->swift || shift->answered))
        return ACTIVITY_SENDING;
    if (state->busy && (state->has_backlog || queue->scanner.listing))
        return ACTIVITY_PREPARING;
    return queue->scanner.expecting ? ACTIVITY_LOOKING : ACTIVITY_NONE;
}

static bool tend_journal(Spool *spool, bool in_a_lull, GError **error)
{
    if (!spool->ledger || spool_place(spool, PLACE_STATE) < 0)
        return true;
    if (!ledger_is_sound(spool->ledger))
        return ledger_sync(spool->ledger, error);
    return in_a_lull || !ledger_wants_rewrite(spool->ledger) ||
           ledger_rewrite(spool->ledger, &spool->folder, error);
}

/* A config with a fault may not say what was meant, and a removal cannot be undone. */
static void prune(Queue *queue, const Orders *orders, QueueState *state)
{
    const Settings *settings = orders->settings;
    bool may = orders->take_in && settings->keep > 0 && settings->faults->len == 0;
    if (pruner_step(&queue->pruner, &queue->spool, may ? settings->keep : 0)) {
        state->busy = true;
        state->due_at = 0;
    }
}

static bool take_received(Queue *queue, const Settings *settings, GError **error)
{
    int64_t now = g_get_monotonic_time();
    if (now < queue->next_handover_at || !tray_has_news(queue->tray))
        return true;
    bool left_some;
    g_autoptr(GError) trouble = NULL;
    if (!handover_take(&queue->spool, queue->tray, &left_some, &trouble)) {
        queue->handover_lacks_room = trouble->code == ENOSPC || trouble->code == EDQUOT;
        if (queue->handover_lacks_room)
            queue->next_handover_at = now + YIELDING_TIME;
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    queue->handover_lacks_room = false;
    bool in_haste =
        left_some || settings->receiving.reply_from_destination || queue->spool.recalling;
    const Source *source = settings->receiving.source;
    queue->next_handover_at =
        in_haste ? 0 : now + (source && source->lends ? GATHERING_TIME_OF_LOANS : GATHERING_TIME);
    return true;
}

static void await_received(Queue *queue, bool may_receive, QueueState *state)
{
    if (!state->has_backlog)
        queue->spool.passed = queue->spool.taken;
    if (!state->has_backlog && queue->handover_lacks_room)
        queue->next_handover_at = 0;
    /* Staying open spares a steady stream the cost of opening the folder for each request. */
    if (may_receive &&
        (tray_has_news(queue->tray) || g_get_monotonic_time() < queue->next_handover_at)) {
        state->busy = true;
        state->due_at = MIN(state->due_at, queue->next_handover_at);
    }
}

static bool step(Queue *queue, const Orders *orders, QueueState *state, GError **error)
{
    bool receive = orders->take_in && orders->settings->format;
    bool take = receive && !settings_make_an_inbox(orders->settings);
    if ((orders->take_in || orders->send || orders->skip) && !open_spool(queue, error))
        return false;
    if (!queue->recovered)
        return true;

    ShiftState shift = {0};
    Spool *spool = &queue->spool;
    if (receive && !take_received(queue, orders->settings, error))
        return false;
    if (take ? !scanner_list(&queue->scanner, spool, error)
             : receive && !queue->shift && !retire_leftovers(spool, &queue->scanner.held, error))
        return false;
    if (!(take ? take_in_and_work : work_shift)(queue, orders, &shift, state, error))
        return false;
    if (queue->spool.wants_listing)
        scanner_wake(&queue->scanner);
    queue->spool.wants_listing = false;
    state->has_backlog = has_backlog(queue);
    await_received(queue, receive, state);
    if (take) {
        show_backlog(queue, orders, &shift, state);
        state->busy |= queue->scanner.listing != NULL;
        state->due_at = MIN(state->due_at, scanner_due_at(&queue->scanner));
    }
    state->activity = activity_of(queue, &shift, state);
    prune(queue, orders, state);

    return tend_journal(&queue->spool, state->busy && !state->has_backlog, error);
}

/* What is in flight is still noted, in memory if need be. */
static void abandon_shift(Queue *queue, QueueState *state)
{
    if (!queue->shift)
        return;
    shift_halt(queue->shift);
    state->busy = lanes_are_running(queue->lanes) || lanes_are_collecting(queue->lanes);
    if (!state->busy)
        g_clear_pointer(&queue->shift, shift_free);
}

bool queue_step(Queue *queue, const Orders *orders, QueueState *state, GError **error)
{
    *state = (QueueState){.due_at = NEVER, .has_backlog = true};
    if (!queue->recovered)
        abandon_shift(queue, state);
    if (state->busy || step(queue, orders, state, error))
        return true;

    queue->recovered = false;
    state->busy = false;
    state->due_at = NEVER;
    abandon_shift(queue, state);
    return false;
}
