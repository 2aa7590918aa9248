#include "queue/shift.h"

#include "spool/intake.h"

/* Outcomes wait this long for others to share their sync. */
#define SYNC_DELAY (100 * MILLISECOND)

/* The pace is measured over this long, against what a file in .work costs several times over. */
#define PACE_INTERVAL (250 * MILLISECOND)
#define PACE_INTERVAL_OF_BATCHES SECOND /* whose answers come in lumps */
#define SLOW_MESSAGE (MILLISECOND / 2)
#define SLOW_BYTES_A_MICROSECOND 20

struct Shift {
    Spool *spool;
    View *view;
    Lanes *lanes;
    Window *window;
    Clerk *clerk;

    int64_t pace_interval;
    int64_t paced_at;
    int64_t paced_effort;
    int64_t time_filing; /* since then; lanes may have waited for it */
    bool skipping;
    bool swift;
    bool slow;
};

Shift *shift_new(const Desk *desk, const Settings *settings, Lanes *lanes, Bell *bell, Pace *pace,
                 Skip *skip)
{
    const Destination *first = settings->destinations->pdata[0];
    Shift *shift = g_new(Shift, 1);
    *shift = (Shift){
        .spool = desk->spool,
        .view = desk->view,
        .lanes = lanes,
        .skipping = skip != NULL,
        .window = window_new(desk->spool, settings, bell, pace, skip),
        .clerk = clerk_new(desk),
        .pace_interval = first->batch_size > 1 ? PACE_INTERVAL_OF_BATCHES : PACE_INTERVAL,
        .paced_at = g_get_monotonic_time(),
    };
    return shift;
}

void shift_free(Shift *shift)
{
    repeats_save(lanes_repeats(shift->lanes));
    clerk_free(shift->clerk);
    window_free(shift->window);
    g_free(shift);
}

void shift_halt(Shift *shift)
{
    window_halt(shift->window, NULL);
    lanes_stop_collecting(shift->lanes);
}

Window *shift_window(Shift *shift)
{
    return shift->window;
}

static void measure_pace(Shift *shift, const WindowState *window)
{
    int64_t elapsed = g_get_monotonic_time() - shift->paced_at;
    if (elapsed < shift->pace_interval)
        return;
    int64_t effort = (int64_t)window->answers * SLOW_MESSAGE +
                     (int64_t)window->answered_bytes / SLOW_BYTES_A_MICROSECOND;
    shift->slow = effort - shift->paced_effort < elapsed - 2 * shift->time_filing;
    shift->time_filing = 0;
    shift->swift = !shift->slow;
    shift->paced_at += elapsed;
    shift->paced_effort = effort;
}

static int64_t sync_due_at(const WindowState *window, bool sending)
{
    if (window->has_done_work && (!sending || window->filling_up))
        return 0;
    return window->unsynced_since == NEVER ? NEVER : window->unsynced_since + SYNC_DELAY;
}

static bool file_outcomes(Shift *shift, GError **error)
{
    int64_t start = g_get_monotonic_time();
    GQueue done = G_QUEUE_INIT;
    bool filed = window_collect(shift->window, &done, error);
    repeats_save(lanes_repeats(shift->lanes));
    filed = filed && clerk_file(shift->clerk, &done, error);
    window_discard(shift->window, &done);
    shift->time_filing += g_get_monotonic_time() - start;
    return filed;
}

/* What overtook a message that is stuck is not backlog, although it cannot be filed yet. */
static void hide_answered(Shift *shift)
{
    for (const GList *place = window_contents(shift->window); place; place = place->next) {
        const Delivery *delivery = place->data;
        if (delivery->copy.part && delivery_is_done(delivery) && !*delivery->note.destination)
            view_remove(shift->view, shift->spool, delivery->job, delivery->note.ordinal);
    }
}

static bool finish(Shift *shift, const WindowState *window, ShiftState *state, GError **error)
{
    Job *waiting = window->failure || shift->skipping ? window->first_job : NULL;
    if (!ledger_sync(shift->spool->ledger, error) ||
        !clerk_checkpoint(shift->clerk, waiting, error))
        return false;
    hide_answered(shift);
    state->over = true;
    state->failure = window->failure;
    state->interrupted = window->lost || (window->halted && !window->failure);
    return !window->lost || intake_restore(shift->spool, window->lost, error);
}

bool shift_step(Shift *shift, ShiftState *state, GError **error)
{
    /* In this order: once the lanes are seen to be gone, the window holds still. */
    bool sending = lanes_are_running(shift->lanes);
    bool collecting = lanes_are_collecting(shift->lanes);
    WindowState window = window_state(shift->window);
    measure_pace(shift, &window);
    *state =
        (ShiftState){.answered = window.answers > 0, .swift = shift->swift, .slow = shift->slow};
    if (window.error) {
        g_propagate_error(error, g_error_copy(window.error));
        return false;
    }
    state->answers = window.answers;
    state->pending_since = window.pending_since;
    bool awaits_outcomes = window.pending_since && !window.halted && !shift->skipping;
    if (!awaits_outcomes && window.halted)
        lanes_stop_collecting(shift->lanes);
    if (!sending && !collecting && !awaits_outcomes && !window.has_work && !window.has_done_work)
        return finish(shift, &window, state, error);
    if (awaits_outcomes && !lanes_collect(shift->lanes, shift->window, error))
        return false;

    /* If the disk failed before, it must first show that it works again. */
    bool catching_up = !sending && window.starts_recalled && window.has_done_work;
    if (!sending && window.has_work && !catching_up) {
        if (!lanes_start(shift->lanes, shift->window, error))
            return false;
        sending = true;
    }

    if (window.wants_lane)
        lanes_add(shift->lanes);

    int64_t now = g_get_monotonic_time();
    bool filing = now >= sync_due_at(&window, sending);
    if (filing && !file_outcomes(shift, error))
        return false;
    if ((catching_up || now >= clerk_checkpoint_due_at(shift->clerk)) &&
        !clerk_checkpoint(shift->clerk, NULL, error))
        return false;
    if (!filing)
        state->due_at =
            MIN(MIN(sync_due_at(&window, sending), clerk_checkpoint_due_at(shift->clerk)),
                shift->paced_at + shift->pace_interval);
    return true;
}
