/* Stores what a listener's senders bring. Its thread takes all who have come since its last sync,
 * so the more there are, the less each costs. */
#include "listen/loop.h"
#include "source/door_state.h"
#include "util/clock.h"
#include "util/locked.h"

#include <errno.h>

#define LINGERING_TIME (2 * SECOND)

/* All that share a sync are copied for it. */
#define MOST_BYTES_IN_A_SYNC ((size_t)4 * 1024 * 1024)

typedef struct {
    GList link;
    WelcomeHandler handler;
    void (*task)(void *data); /* these two in its place, for door_run() */
    void (*done)(void *data);
    void *data;

    Consignment consignment; /* points into `strings`, but for its content */
    Digest id;

    Welcome welcome;
    GString *first_answer;
    GError *cause;
    Outcome outcome;
    uint64_t number;
    uint64_t last_number;
    int64_t waits_until;
    char strings[];
} Guest;

struct Doorman {
    Door *door;
    GMutex lock;
    GCond changed;
    GThread *thread;
    bool running;
    bool nudged;
    GQueue arriving;
    GQueue errands;
    GQueue answered;
    GQueue waiting; /* for the destination; the thread's own */
};

Doorman *doorman_new(Door *door)
{
    Doorman *doorman = g_new0(Doorman, 1);
    doorman->door = door;
    g_mutex_init(&doorman->lock);
    g_cond_init(&doorman->changed);
    return doorman;
}

void doorman_free(Doorman *doorman)
{
    g_cond_clear(&doorman->changed);
    g_mutex_clear(&doorman->lock);
    g_free(doorman);
}

static Span keep(char **room, Span bytes)
{
    Span kept = {*room, bytes.length};
    *room = bytes.length ? mempcpy(*room, bytes.data, bytes.length) : *room;
    *(*room)++ = '\0';
    return kept;
}

static Guest *guest_new(const Consignment *consignment, WelcomeHandler handler, void *data)
{
    Span sender = span_of(consignment->sender);
    Span name = span_of(consignment->name);
    Guest *guest = g_malloc(sizeof *guest + sender.length + name.length +
                            consignment->token.length + consignment->answer.length + 4);
    *guest = (Guest){.link.data = guest, .handler = handler, .data = data};
    char *room = guest->strings;
    guest->consignment.sender = keep(&room, sender).data;
    guest->consignment.name = keep(&room, name).data;
    guest->consignment.token = keep(&room, consignment->token);
    guest->consignment.answer = keep(&room, consignment->answer);
    guest->consignment.content = consignment->content;
    return guest;
}

static void guest_free(Guest *guest)
{
    g_clear_pointer(&guest->first_answer, string_free);
    g_clear_error(&guest->cause);
    outcome_clear(&guest->outcome);
    g_free(guest);
}

static GQueue take_all(GQueue *queue)
{
    GQueue all = *queue;
    g_queue_init(queue);
    return all;
}

static GQueue take_for_a_sync(GQueue *arriving)
{
    GQueue guests = G_QUEUE_INIT;
    for (size_t size = 0; arriving->length > 0 && size < MOST_BYTES_IN_A_SYNC;) {
        GList *link = g_queue_pop_head_link(arriving);
        size += ((const Guest *)link->data)->consignment.content.length;
        g_queue_push_tail_link(&guests, link);
    }
    return guests;
}

void doorman_give_answers(Doorman *doorman)
{
    for (;;) {
        g_mutex_lock(&doorman->lock);
        GQueue answered = take_all(&doorman->answered);
        g_mutex_unlock(&doorman->lock);
        if (answered.length == 0)
            return;
        for (GList *link; (link = g_queue_pop_head_link(&answered));) {
            Guest *guest = link->data;
            if (guest->done)
                guest->done(guest->data);
            else
                guest->handler(guest->data, &guest->welcome);
            guest_free(guest);
        }
    }
}

/* With the lock held. */
static void answer_all(Doorman *doorman, GQueue *guests)
{
    if (guests->length > 0 && doorman->answered.length == 0)
        loop_post((LoopTask)doorman_give_answers, doorman);
    for (GList *link; (link = g_queue_pop_head_link(guests));)
        g_queue_push_tail_link(&doorman->answered, link);
}

static void turn_away(Guest *guest, WelcomeKind kind, const char *cause)
{
    guest->welcome.kind = kind;
    guest->welcome.cause = cause;
}

static void put_off(Door *door, Guest *guest)
{
    turn_away(guest, WELCOME_NOT_NOW, "the message cannot be stored just now; send it again later");
    door->turned_away = true;
}

static void admit(const Door *door, Guest *guest, Offer *offer)
{
    guest->first_answer = g_steal_pointer(&offer->first_answer);
    guest->number = offer->number;
    guest->last_number = offer->number + offer->bundle.count - 1;
    if (offer->want != WANT_NOTHING)
        guest->waits_until = g_get_monotonic_time() + door->plan.options->line->timeout;
    guest->welcome = (Welcome){
        .kind = WELCOME_STORED,
        .is_repeat = offer->is_repeat,
        .answer =
            offer->is_repeat ? span_of_string(guest->first_answer) : guest->consignment.answer,
    };
}

static bool prepare(const Door *door, Guest *guest, Offer *offer)
{
    Span content = guest->consignment.content;
    *offer = door_make_offer(door, &guest->consignment,
                             g_string_new_len(content.data, (gssize)content.length), &guest->id,
                             &guest->cause);
    if (guest->cause) {
        turn_away(guest, guest->cause->code == EFBIG ? WELCOME_TOO_LARGE : WELCOME_REFUSED,
                  guest->cause->message);
        offer_clear(offer);
    } else if (door->plan.options->reply_from_destination) {
        offer->want = WANT_OUTCOME;
        offer->keep_for = MAX(offer->keep_for, door->plan.options->line->timeout + SECOND);
    }
    return !guest->cause;
}

/* Leaves in `guests` those that have their answer. */
static void store(Doorman *doorman, GQueue *guests)
{
    Door *door = doorman->door;
    /* What came while a sync was failing must not get ahead of what that has put off. */
    bool may_store = g_get_monotonic_time() >= door->failed_until;
    g_autofree Offer *offers = g_new(Offer, guests->length);
    size_t count = 0;
    for (const GList *link = guests->head; link; link = link->next)
        count += prepare(door, link->data, &offers[count]);
    bool stored = count > 0 && may_store &&
                  door_deposit(door, (Deposit){.offers = offers, .count = count}, NULL);
    door->on_the_way -= guests->length;

    Offer *offer = offers;
    for (GList *link = guests->head, *next; link; link = next) {
        Guest *guest = link->data;
        next = link->next;
        if (guest->cause)
            continue;
        if (stored)
            admit(door, guest, offer);
        else
            put_off(door, guest);
        offer_clear(offer++);
        if (guest->waits_until) {
            g_queue_unlink(guests, link);
            g_queue_push_tail_link(&doorman->waiting, link);
        }
    }
    /* A refusal or a repeat makes room that nothing else would tell of. */
    if (door->turned_away)
        waker_wake(door->plan.keeper);
}

/* A repeat of what came before `Reply` was set has no outcome, and gets its first answer. */
static bool has_waited_enough(Door *door, Guest *guest, int64_t now)
{
    if (guest->last_number <= door->passed &&
        tray_read_outcome(door->plan.tray, guest->number, &guest->outcome, NULL)) {
        if (guest->outcome.verdict != VERDICT_NONE) {
            guest->welcome.kind = WELCOME_ANSWERED;
            guest->welcome.outcome = &guest->outcome;
        }
        return true;
    }
    if (now < guest->waits_until && !door->closing)
        return false;
    turn_away(guest, WELCOME_NO_ANSWER,
              "the message is stored and will be sent, but the destination has not answered yet");
    return true;
}

static void end_waits(Doorman *doorman, GQueue *answered)
{
    int64_t now = g_get_monotonic_time();
    for (GList *link = doorman->waiting.head, *next; link; link = next) {
        next = link->next;
        if (has_waited_enough(doorman->door, link->data, now)) {
            g_queue_unlink(&doorman->waiting, link);
            g_queue_push_tail_link(answered, link);
        }
    }
}

static bool has_callers(const Doorman *doorman)
{
    return doorman->arriving.length + doorman->errands.length > 0;
}

/* With the lock held. False if the thread should end. */
static bool wait_for_work(Doorman *doorman)
{
    const Guest *first = g_queue_peek_head(&doorman->waiting);
    int64_t until = g_get_monotonic_time() + LINGERING_TIME;
    /* No later than that, since nothing tells of a tray that can be read again. */
    if (first)
        until = MIN(until, first->waits_until);
    while (!has_callers(doorman) && !(first && doorman->nudged) && !doorman->door->closing &&
           g_cond_wait_until(&doorman->changed, &doorman->lock, until))
        continue;
    doorman->nudged = false;
    return first || has_callers(doorman);
}

static void *attend(void *data)
{
    Doorman *doorman = data;
    LOCKED(doorman);
    while (wait_for_work(doorman)) {
        GQueue guests = take_for_a_sync(&doorman->arriving);
        GList *errand = g_queue_pop_head_link(&doorman->errands);
        g_mutex_unlock(&doorman->lock);
        if (guests.length > 0)
            store(doorman, &guests);
        if (errand) {
            const Guest *guest = errand->data;
            guest->task(guest->data);
            g_queue_push_tail_link(&guests, errand);
        }
        end_waits(doorman, &guests);
        g_mutex_lock(&doorman->lock);
        answer_all(doorman, &guests);
    }
    doorman->running = false;
    return NULL;
}

/* With the lock held. */
static bool have_thread(Doorman *doorman)
{
    if (!doorman->running) {
        g_clear_pointer(&doorman->thread, g_thread_join);
        doorman->thread = g_thread_try_new("doorman", attend, doorman, NULL);
        doorman->running = doorman->thread != NULL;
    }
    return doorman->running;
}

void door_receive(Door *door, const Consignment *consignment, WelcomeHandler handler, void *data)
{
    Doorman *doorman = door->doorman;
    Guest *guest = guest_new(consignment, handler, data);
    g_mutex_lock(&doorman->lock);
    if (!door->closing && have_thread(doorman)) {
        door->on_the_way++;
        g_queue_push_tail_link(&doorman->arriving, &guest->link);
    } else {
        put_off(door, guest);
        answer_all(doorman, &(GQueue){&guest->link, &guest->link, 1});
    }
    bool is_first = doorman->arriving.length == 1;
    g_mutex_unlock(&doorman->lock);
    if (is_first)
        g_cond_signal(&doorman->changed);
}

void door_run(Door *door, void (*task)(void *data), void (*done)(void *data), void *data)
{
    Doorman *doorman = door->doorman;
    Guest *guest = g_new(Guest, 1);
    *guest = (Guest){.link.data = guest, .task = task, .done = done, .data = data};
    LOCKED(doorman);
    if (!door->closing && have_thread(doorman))
        g_queue_push_tail_link(&doorman->errands, &guest->link);
    else
        answer_all(doorman, &(GQueue){&guest->link, &guest->link, 1});
    g_cond_signal(&doorman->changed);
}

void doorman_nudge(Doorman *doorman)
{
    if (!doorman->door->plan.options->reply_from_destination)
        return;
    LOCKED(doorman);
    doorman->nudged = true;
    g_cond_signal(&doorman->changed);
}

void doorman_finish(Doorman *doorman)
{
    g_mutex_lock(&doorman->lock);
    GThread *thread = g_steal_pointer(&doorman->thread);
    g_cond_signal(&doorman->changed);
    g_mutex_unlock(&doorman->lock);
    g_clear_pointer(&thread, g_thread_join);
}
