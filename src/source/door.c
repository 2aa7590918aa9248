#include "source/door_state.h"

#include "listen/loop.h"
#include "util/clock.h"
#include "util/locked.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define PAUSE_AFTER_FAILURE SECOND
#define TRIAL_INTERVAL (2 * SECOND)
#define TRIAL_BOOKMARK "trial write"

const SourceOptions *door_options(const Door *door)
{
    return door->plan.options;
}

ReadOptions door_reading(const Door *door)
{
    ReadOptions options = door->plan.reading;
    options.file_name = "";
    options.log = NULL;
    return options;
}

Log *door_log(const Door *door)
{
    return door->plan.log;
}

const atomic_bool *door_is_closing(const Door *door)
{
    return &door->closing;
}

static bool has_room(const Door *door)
{
    if (!door->may_open || door->closing ||
        (door->failed_until && g_get_monotonic_time() < door->failed_until))
        return false;
    if (door->plan.max_waiting == 0)
        return true;
    uint64_t last = tray_last_number(door->plan.tray);
    uint64_t passed = door->passed;
    return last - MIN(passed, last) + door->on_the_way < door->plan.max_waiting;
}

/* Asking again after setting the flag means that no review in between can miss it. */
bool door_is_open(const Door *door)
{
    if (has_room(door))
        return true;
    ((Door *)door)->turned_away = true;
    return has_room(door);
}

Offer door_make_offer(const Door *door, const Consignment *consignment, GString *content,
                      Digest *id, GError **fault)
{
    const DoorPlan *plan = &door->plan;
    Offer offer = {
        .bundle = consignment->is_unusable
                      ? bundle_of_unusable(plan->options->format, content, consignment->name)
                      : bundle_of_bytes(plan->options->format, content, consignment->name,
                                        plan->reading, fault),
        .is_screened = true,
        .sender = consignment->sender ? consignment->sender : "",
        .keep_for = plan->duplicate_window,
        .answer = consignment->answer,
    };
    offer.is_lent = plan->options->source->lends;
    offer.is_retry = consignment->is_retry;
    offer.want = consignment->outcome_goes_home ? WANT_OUTCOME_HOME : WANT_NOTHING;
    if (consignment->lasting_id.length > 0) {
        offer.id = consignment->lasting_id;
        offer.keep_for = NEVER;
        offer.is_screened = false;
    } else if (plan->duplicate_window > 0) {
        *id = digest_of(consignment->token, span_of_string(offer.bundle.content));
        offer.id = span_of_digest(id);
    }
    return offer;
}

bool door_deposit(Door *door, Deposit deposit, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    bool stored = tray_store(door->plan.tray, deposit, &trouble);
    if (!stored || door->failed_until) {
        LOCKED(door);
        g_free(door->failure);
        door->failure = stored ? NULL : g_strdup(trouble->message);
        door->failed_until = stored ? 0 : g_get_monotonic_time() + PAUSE_AFTER_FAILURE;
        waker_wake(door->plan.keeper);
    }
    if (!stored) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    size_t repeats = 0;
    for (size_t i = 0; i < deposit.count; i++)
        repeats += deposit.offers[i].is_repeat && deposit.offers[i].keep_for != NEVER;
    if (repeats > 0) {
        log_line(door->plan.log, "repeats that were not queued again: %zu", repeats);
        log_hurry(door->plan.log);
    }
    return true;
}

bool door_store(Door *door, const Consignment *consignments, size_t count,
                const Bookmark *bookmarks, size_t bookmark_count, GError **error)
{
    g_autofree Offer *offers = g_new(Offer, count);
    g_autofree Digest *ids = g_new(Digest, count);
    for (size_t i = 0; i < count; i++) {
        Span content = consignments[i].content;
        GString *own = consignments[i].given
                           ? consignments[i].given
                           : g_string_new_len(content.data, (gssize)content.length);
        offers[i] = door_make_offer(door, &consignments[i], own, &ids[i], NULL);
    }
    bool stored = door_deposit(door, (Deposit){offers, count, bookmarks, bookmark_count}, error);
    for (size_t i = 0; i < count; i++) {
        if (offers[i].is_repeat && consignments[i].found_repeat)
            *consignments[i].found_repeat = true;
        offer_clear(&offers[i]);
    }
    return stored;
}

bool door_read_bookmark(Door *door, Span key, GString *value, GError **error)
{
    return tray_read_bookmark(door->plan.tray, key, value, error);
}

Tray *door_tray(const Door *door)
{
    return door->plan.tray;
}

GArray *door_read_debts(Door *door, const char *sender, uint64_t after, GError **error)
{
    return tray_read_debts(door->plan.tray, sender, after, door->passed, error);
}

bool door_is_drained(const Door *door)
{
    return door->passed >= tray_last_number(door->plan.tray);
}

int door_signal(Door *door)
{
    if (door->signal < 0)
        door->signal = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    return door->signal;
}

static void give_signal(const Door *door)
{
    if (door->signal >= 0)
        eventfd_write(door->signal, 1);
}

uint64_t door_max_waiting(const Door *door)
{
    return door->plan.max_waiting;
}

void door_poll_again(Door *door)
{
    door->poll_is_unfinished = true;
}

bool door_is_for_one_run(const Door *door)
{
    return door->plan.once;
}

Readings *door_readings(const Door *door)
{
    return door->plan.readings;
}

/* A source that listens */

typedef struct {
    Door *door;
    GError **error;
} Opening;

static void open_listener(void *data)
{
    const Opening *opening = data;
    opening->door->listener =
        opening->door->plan.options->source->open(opening->door, opening->error);
}

static void resume_listener(void *data)
{
    const Door *door = data;
    if (door->listener)
        door->plan.options->source->resume(door->listener);
}

static void tell_listener(void *data)
{
    const Door *door = data;
    if (door->listener)
        door->plan.options->source->hear(door->listener);
}

static void close_listener(void *data)
{
    Door *door = data;
    doorman_give_answers(door->doorman);
    if (door->listener)
        door->plan.options->source->close(g_steal_pointer(&door->listener));
}

static bool start_listening(Door *door, GError **error)
{
    if (!loop_hold(error))
        return false;
    door->doorman = doorman_new(door);
    loop_run(open_listener, &(Opening){door, error});
    return door->listener;
}

static void stop_listening(Door *door)
{
    doorman_finish(door->doorman);
    loop_run(close_listener, door);
    loop_run((LoopTask)doorman_free, door->doorman);
    loop_release();
}

/* A source that polls */

static void *run_poll(void *data)
{
    Door *door = data;
    door->plan.options->source->poll(door, &door->poll_failure);
    door->poll_ended = true;
    waker_wake(door->plan.keeper);
    return NULL;
}

bool door_start_poll(Door *door, GError **error)
{
    door->poll_ended = door->poll_is_unfinished = false;
    door->poll_works = false;
    door->poller = g_thread_try_new("poller", run_poll, door, NULL);
    return door->poller || fail_for_want_of_a_thread(error);
}

void door_note_success(Door *door)
{
    door->poll_works = true;
    waker_wake(door->plan.keeper);
}

bool door_poll_works(const Door *door)
{
    return door->poll_works;
}

bool door_end_poll(Door *door, Outcome *failure)
{
    if (!door->poll_ended)
        return false;
    g_thread_join(g_steal_pointer(&door->poller));
    *failure = door->poll_failure;
    door->poll_failure = (Outcome){0};
    return true;
}

bool door_poll_is_unfinished(const Door *door)
{
    return door->poll_is_unfinished;
}

/* The keeper */

Door *door_new(const DoorPlan *plan, GError **error)
{
    Door *door = g_new0(Door, 1);
    door->plan = *plan;
    door->signal = -1;
    g_mutex_init(&door->lock);
    if (!*plan->options->access.address || start_listening(door, error))
        return door;
    door_free(door);
    return NULL;
}

void door_free(Door *door)
{
    door->closing = true;
    give_signal(door);
    if (door->doorman)
        stop_listening(door);
    if (door->poller)
        g_thread_join(door->poller);
    if (door->signal >= 0)
        close(door->signal);
    outcome_clear(&door->poll_failure);
    g_free(door->failure);
    g_mutex_clear(&door->lock);
    g_free(door);
}

/* If no sender comes back after a failure, only a write of our own can show that it is over. */
static void try_disk(Door *door, int64_t *due_at)
{
    int64_t failed_until = door->failed_until;
    int64_t now = g_get_monotonic_time();
    if (!failed_until)
        return;
    if (now >= MAX(failed_until, door->tried_at) + TRIAL_INTERVAL) {
        door->tried_at = now;
        ClockText time = clock_text(g_get_real_time());
        Bookmark trial = {.key = span_of(TRIAL_BOOKMARK), .value = span_of(time.text)};
        bool works =
            tray_store(door->plan.tray, (Deposit){.bookmarks = &trial, .bookmark_count = 1}, NULL);
        LOCKED(door);
        if (works && atomic_compare_exchange_strong(&door->failed_until, &failed_until, 0)) {
            g_clear_pointer(&door->failure, g_free);
            return;
        }
    }
    *due_at = MIN(*due_at, MAX(failed_until, door->tried_at) + TRIAL_INTERVAL);
}

char *door_review(Door *door, bool may_open, uint64_t passed, int64_t *due_at)
{
    try_disk(door, due_at);
    door->may_open = may_open;
    bool has_moved = atomic_exchange(&door->passed, passed) != passed;
    bool is_open = has_room(door);
    if (has_moved || is_open != door->was_open)
        give_signal(door);
    door->was_open = is_open;
    if (door->doorman && has_moved)
        doorman_nudge(door->doorman);
    if (door->doorman && has_moved && door->plan.options->source->hear)
        loop_post(tell_listener, door);
    if (door->doorman && is_open && atomic_exchange(&door->turned_away, false))
        loop_post(resume_listener, door);
    LOCKED(door);
    if (door->failed_until > g_get_monotonic_time())
        *due_at = MIN(*due_at, door->failed_until);
    return g_strdup(door->failure);
}
