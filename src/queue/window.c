#include "queue/window_state.h"

#include "util/clock.h"
#include "util/locked.h"

/* The most that a power cut may cause to be sent again. */
#define LONGEST_UNSYNCED SECOND

#define LATENESS_MADE_UP MILLISECOND

enum {
    MOST_WEIGHT = 6 * 1024 * 1024,
    MOST_LOOKED_AHEAD = 1024, /* for a message that may overtake */

    /* Large messages get a place for each lane, and these spare ones up to that weight. */
    SPARE_PLACES = 2,
    MOST_WEIGHT_WITH_SPARES = 2 * MOST_WEIGHT,
};

Window *window_new(Spool *spool, const Settings *settings, Bell *bell, Pace *pace, Skip *skip)
{
    Window *window = g_new(Window, 1);
    *window = (Window){
        .bell = bell,
        .ledger = spool->ledger,
        .concurrency = settings->concurrency,
        .feed = feed_new(spool, settings),
        .fresh = g_ptr_array_new(),
        .pace = pace,
        .skip = skip,
        .send_interval = settings->send_interval,
        .unsynced_since = NEVER,
    };
    g_mutex_init(&window->lock);
    g_cond_init(&window->changed);
    return window;
}

void window_free(Window *window)
{
    window_discard(window, &window->in_file_order);
    feed_clear(&window->feed);
    g_ptr_array_unref(window->fresh);
    outcome_clear(&window->failure);
    g_clear_error(&window->error);
    g_cond_clear(&window->changed);
    g_mutex_clear(&window->lock);
    g_free(window);
}

static void wake_lanes(Window *window)
{
    if (window->waiting_lanes > 0)
        g_cond_broadcast(&window->changed);
}

void window_halt_locked(Window *window, const Outcome *failure)
{
    if (failure && window->failure.verdict == VERDICT_NONE) {
        outcome_set(&window->failure, failure->verdict, "%s", failure->reason);
        window->failure.retry_after = failure->retry_after;
    }
    window->halted = true;
    wake_lanes(window);
}

static bool is_filling_up(const Window *window)
{
    return window->weight >= MOST_WEIGHT / 2;
}

static void reweigh(Window *window, Delivery *delivery)
{
    window->weight -= delivery->weight;
    delivery->weight = delivery_weigh(delivery);
    window->weight += delivery->weight;
}

static void await_sync(Window *window, Delivery *delivery)
{
    delivery->serial = ++window->serial;
    bool first = window->unsynced_since == NEVER;
    if (first)
        window->unsynced_since = g_get_monotonic_time();
    if (first || (is_filling_up(window) && !window->told_filling_up))
        bell_ring(window->bell, 0);
    window->told_filling_up = is_filling_up(window);
}

/* The jobs before it in the window start too, so that after a restart it does not overtake them. */
static void start_job(Window *window, const Delivery *delivery)
{
    g_autoptr(GSList) jobs = NULL;
    for (const GList *place = &delivery->place_in_file_order; place; place = place->prev) {
        Job *job = ((const Delivery *)place->data)->job;
        if (jobs && jobs->data == job)
            continue;
        if (ledger_has_flag(window->ledger, job, ENTRY_STARTED))
            break;
        jobs = g_slist_prepend(jobs, job);
    }
    for (const GSList *job = jobs; job; job = job->next)
        ledger_start(window->ledger, job->data);
    window->last_started = delivery->job->id;
}

void window_journal(Window *window, Delivery *delivery)
{
    const Outcome *outcome = &delivery->note.outcome;
    if ((outcome->transmitted || !verdict_is_failure(outcome->verdict)) &&
        !file_id_equal(&delivery->job->id, &window->last_started))
        start_job(window, delivery);
    ledger_note(window->ledger, &delivery->note);
    reweigh(window, delivery);
    await_sync(window, delivery);
}

static void open_delivery(Window *window, Delivery *delivery)
{
    window->pace->cautious |= delivery->note.tries > 0 && window->answers == 0;
    for (GList *earlier = window->open.head; earlier && window->concurrency > 1;
         earlier = earlier->next)
        delivery->blockers += deliveries_conflict(earlier->data, delivery);
    g_queue_push_tail_link(&window->open, &delivery->place_among_open);
}

static void close_delivery(Window *window, Delivery *delivery)
{
    for (GList *later = delivery->place_among_open.next; later && window->concurrency > 1;
         later = later->next)
        ((Delivery *)later->data)->blockers -= deliveries_conflict(delivery, later->data);
    g_queue_unlink(&window->open, &delivery->place_among_open);
}

static void admit(Window *window, Delivery *delivery)
{
    g_queue_push_tail_link(&window->in_file_order, &delivery->place_in_file_order);
    window->count++;
    reweigh(window, delivery);
    Note *note = &delivery->note;
    bool is_pending =
        note->outcome.verdict == VERDICT_PENDING && delivery->copy.destination->transport->collect;
    delivery->withdrawn = delivery->job->flags & JOB_IS_LENT && window->feed.spool->recalling &&
                          !delivery_is_done(delivery) && !is_pending;
    if (delivery_is_done(delivery)) {
        await_sync(window, delivery);
    } else if (delivery_reject_unsent(delivery, window->skip)) {
        window_journal(window, delivery);
    } else if (is_pending) {
        g_queue_push_tail_link(&window->pending, &delivery->place_among_open);
    } else {
        suspects_recall(&window->pace->suspects, delivery);
        open_delivery(window, delivery);
    }
}

static bool has_room(const Window *window, size_t beyond_weight, unsigned beyond_count)
{
    size_t most =
        window->count < beyond_count + SPARE_PLACES ? MOST_WEIGHT_WITH_SPARES : MOST_WEIGHT;
    return window->count < beyond_count || window->weight < beyond_weight + most;
}

/* Other lanes may have filled the window with answered messages, so a trial gets as much again. */
static bool is_full(Window *window)
{
    if (has_room(window, 0, window->concurrency))
        return false;
    if (window->count_when_full == 0 || !window->trial.accused) {
        window->weight_when_full = window->weight;
        window->count_when_full = window->count;
    }
    return !window->trial.accused ||
           !has_room(window, window->weight_when_full, window->count_when_full + SPARE_PLACES);
}

/* Reads one more message, if there is one and it has room. */
static bool read_on(Window *window)
{
    if (window->dry || window->halted || is_full(window))
        return false;
    bool read = feed_next(&window->feed, window->fresh, &window->error);
    for (unsigned i = 0; i < window->fresh->len; i++) {
        if (read)
            admit(window, window->fresh->pdata[i]);
        else
            delivery_free(window->fresh->pdata[i]);
    }
    if (!read)
        window_halt_locked(window, NULL);
    window->dry = window->fresh->len == 0;
    g_ptr_array_set_size(window->fresh, 0);
    return read && !window->dry;
}

/* The open delivery after `place`, or the first after NULL; read if need be. */
static Delivery *open_after(Window *window, const Delivery *place)
{
    for (;;) {
        const GList *next = place ? place->place_among_open.next : window->open.head;
        if (next || !read_on(window))
            return next ? next->data : NULL;
    }
}

/* Prefers one that has not failed itself, or two bad messages in a row would wait for ever. */
static Delivery *choose_probe(Window *window)
{
    Delivery *best = NULL;
    for (Delivery *candidate = NULL; (candidate = open_after(window, candidate));) {
        if (trial_admits(&window->trial, candidate) &&
            (!best || candidate->note.tries < best->note.tries))
            best = candidate;
        if (best && best->note.tries == 0)
            break;
    }
    return best;
}

static Delivery *choose_for_trial(Window *window)
{
    Trial *trial = &window->trial;
    if (trial->probe_answered)
        return trial->accused;
    trial->probe = choose_probe(window);
    if (!trial->probe)
        window_halt_locked(window, &trial->accused->note.outcome);
    return trial->probe;
}

static Delivery *choose(Window *window)
{
    bool one_at_a_time = window->pace->cautious || window->trial.accused;
    if (window->halted || window->in_flight >= (one_at_a_time ? 1 : window->concurrency))
        return NULL;
    if (window->trial.accused)
        return choose_for_trial(window);
    Delivery *delivery = open_after(window, NULL);
    for (unsigned passed = 0; delivery && (delivery->in_flight || delivery->blockers > 0); passed++)
        delivery = passed < MOST_LOOKED_AHEAD ? open_after(window, delivery) : NULL;
    return delivery;
}

/* With a Rate Limit, a run is at most a second's worth. */
static void take_run(Window *window, Delivery *first, GPtrArray *run)
{
    const Destination *destination = first->copy.destination;
    size_t most = window->trial.accused ? 1 : destination->batch_size;
    if (window->send_interval)
        most = MIN(most, (size_t)(SECOND / window->send_interval));
    size_t bytes = 0;
    for (Delivery *next = first; next && next->copy.destination == destination;) {
        next->in_flight = true;
        g_ptr_array_add(run, next);
        bytes += next->parcel.message->text->len;
        next =
            run->len < most && bytes < destination->batch_bytes ? open_after(window, next) : NULL;
    }
    window->in_flight++;
}

static bool first_is_done(const Window *window)
{
    const GList *place = window->in_file_order.head;
    while (place && delivery_is_done(place->data) && ((const Delivery *)place->data)->more_follow)
        place = place->next;
    return place && delivery_is_done(place->data);
}

/* With nothing open, more can come only if the clerk is about to make room. */
static bool is_exhausted(const Window *window)
{
    bool room_coming = first_is_done(window) || window->count > window->in_file_order.length;
    return window->halted || (window->open.length == 0 && (window->dry || !room_coming));
}

/* Waking is never on time, so a little lateness is made up for; a pause is not. */
static void note_sending(Window *window, int64_t now, unsigned count)
{
    int64_t due = window->pace->last_send_at + window->send_interval;
    window->pace->last_send_at =
        (now - due < LATENESS_MADE_UP ? due : now) + (count - 1) * window->send_interval;
}

static void wait_for_change(Window *window, int64_t until)
{
    window->waiting_lanes++;
    if (until == NEVER)
        g_cond_wait(&window->changed, &window->lock);
    else
        g_cond_wait_until(&window->changed, &window->lock, until);
    window->waiting_lanes--;
}

bool window_take(Window *window, GPtrArray *run, bool *wants_company)
{
    g_ptr_array_set_size(run, 0);
    LOCKED(window);
    for (;;) {
        int64_t now = g_get_monotonic_time();
        int64_t due =
            window->send_interval ? window->pace->last_send_at + window->send_interval : 0;
        bool sync_overdue = window->unsynced_since < now - LONGEST_UNSYNCED;
        Delivery *first = sync_overdue ? NULL : choose(window);
        if (first && now >= due) {
            take_run(window, first, run);
            note_sending(window, now, run->len);
            bool more = choose(window) != NULL;
            *wants_company = more && window->waiting_lanes == 0;
            if (more && window->waiting_lanes > 0)
                g_cond_signal(&window->changed);
            return true;
        }
        if (is_exhausted(window)) {
            wake_lanes(window);
            return false;
        }
        wait_for_change(window, first ? due : NEVER);
    }
}

void window_read_ahead(Window *window)
{
    LOCKED(window);
    const Delivery *first = g_queue_peek_head(&window->open);
    size_t run = first ? first->copy.destination->batch_size : 1;
    while (window->feed.job && window->open.length < (window->in_flight + 1) * run &&
           read_on(window))
        continue;
}

static void settle(Window *window, Delivery *delivery)
{
    delivery_add_try(delivery);
    bool alone = window->in_flight == 0 && window->open.head->data == delivery;
    trial_review(&window->trial, delivery, alone, window->ledger);
    suspects_note(&window->pace->suspects, delivery);
    delivery_note_what_was_sent(delivery);
    window_journal(window, delivery);

    const Outcome *outcome = &delivery->note.outcome;
    if (verdict_is_failure(outcome->verdict)) {
        if (window->trial.accused != delivery)
            window_halt_locked(window, outcome);
        window->pace->cautious = true;
        return;
    }
    close_delivery(window, delivery);
    if (outcome->verdict == VERDICT_PENDING)
        g_queue_push_tail_link(&window->pending, &delivery->place_among_open);
    if (outcome->transmitted || outcome->verdict != VERDICT_REJECTED) {
        window->pace->cautious &= window->halted;
        window->answers++;
        window->answered_bytes += delivery->copy.part->text->len;
    }
}

void window_settle(Window *window, GPtrArray *run)
{
    LOCKED(window);
    window->in_flight--;
    for (unsigned i = 0; i < run->len; i++) {
        Delivery *delivery = run->pdata[i];
        delivery->in_flight = false;
        if (delivery->parcel.outcome.verdict != VERDICT_NONE ||
            delivery->early.verdict != VERDICT_NONE)
            settle(window, delivery);
    }
    ledger_flush(window->ledger);
    if (!ledger_is_sound(window->ledger))
        window_halt_locked(window, NULL);
}

WindowState window_state(Window *window)
{
    LOCKED(window);
    if (window->dry)
        wake_lanes(window);
    window->dry = false;
    bool wants_lane = window->in_flight > 0 && window->waiting_lanes == 0 && choose(window);
    bool has_work = open_after(window, NULL) && !window->halted && !window->skip;
    const Delivery *first = g_queue_peek_head(&window->in_file_order);
    const Delivery *awaited = g_queue_peek_head(&window->pending);
    return (WindowState){
        .has_work = has_work,
        .wants_lane = wants_lane,
        .has_done_work = first_is_done(window),
        .starts_recalled = first && first->recalled,
        .filling_up = is_filling_up(window),
        .unsynced_since = window->unsynced_since,
        .pending_since = awaited ? awaited->note.time : 0,
        .answers = window->answers,
        .answered_bytes = window->answered_bytes,
        .halted = window->halted,
        .failure = window->failure.verdict != VERDICT_NONE ? &window->failure : NULL,
        .error = window->error,
        .lost = window->feed.lost,
        .first_job = first ? first->job : NULL,
    };
}

const GList *window_contents(const Window *window)
{
    return window->in_file_order.head;
}

void window_locate(Window *window, Skip *skip)
{
    LOCKED(window);
    const GList *first = window->pending.head ? window->pending.head : window->open.head;
    if (first)
        skip_locate(skip, first->data);
}

void window_halt(Window *window, const Outcome *failure)
{
    LOCKED(window);
    window_halt_locked(window, failure);
}

static void move_synced(Window *window, uint64_t synced, GQueue *done)
{
    unsigned whole = 0;
    unsigned seen = 0;
    for (const GList *place = window->in_file_order.head; place; place = place->next) {
        const Delivery *delivery = place->data;
        if (!delivery_is_done(delivery) || delivery->serial > synced)
            break;
        seen++;
        if (!delivery->more_follow)
            whole = seen;
    }
    while (whole-- > 0)
        g_queue_push_tail_link(done, g_queue_pop_head_link(&window->in_file_order));
}

bool window_collect(Window *window, GQueue *done, GError **error)
{
    g_mutex_lock(&window->lock);
    uint64_t serial = window->serial;
    int64_t began = g_get_monotonic_time();
    g_mutex_unlock(&window->lock);
    if (!ledger_sync(window->ledger, error))
        return false;

    LOCKED(window);
    window->unsynced_since = window->serial > serial ? began : NEVER;
    move_synced(window, serial, done);
    wake_lanes(window);
    return true;
}

void window_discard(Window *window, GQueue *done)
{
    unsigned count = done->length;
    size_t weight = 0;
    for (GList *place; (place = g_queue_pop_head_link(done));) {
        weight += ((Delivery *)place->data)->weight;
        delivery_free(place->data);
    }
    LOCKED(window);
    window->count -= count;
    window->weight -= weight;
    window->told_filling_up = false;
    wake_lanes(window);
}
