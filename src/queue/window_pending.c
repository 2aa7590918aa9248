/* The deliveries whose outcomes are still to come home. */
#include "queue/window_state.h"
#include "transport/parcel.h"
#include "util/locked.h"

const Destination *window_oldest_pending(Window *window, ParcelId *id)
{
    LOCKED(window);
    const Delivery *oldest = window->halted ? NULL : g_queue_peek_head(&window->pending);
    if (!oldest)
        return NULL;
    *id = parcel_id(&oldest->parcel);
    return oldest->copy.destination;
}

static Delivery *find(const GQueue *deliveries, const Destination *destination, ParcelId id)
{
    for (const GList *place = deliveries->head; place; place = place->next) {
        Delivery *delivery = place->data;
        if (delivery->note.ordinal == GUINT64_FROM_BE(id.ordinal) &&
            delivery->copy.destination == destination &&
            file_id_equal(&delivery->note.file, &id.file))
            return delivery;
    }
    return NULL;
}

static void resolve(Window *window, Delivery *delivery, Outcome *outcome)
{
    g_queue_unlink(&window->pending, &delivery->place_among_open);
    note_resolve(&delivery->note, outcome);
    window_journal(window, delivery);
    window->answers++;
    if (verdict_is_failure(delivery->note.outcome.verdict))
        window_halt_locked(window, &delivery->note.outcome);
}

/* After a restart, an outcome can come before its message has been read again. */
static bool resolve_unread(Window *window, const Destination *from, ParcelId id, Outcome *outcome)
{
    g_auto(Note) note = {.file = id.file,
                         .ordinal = GUINT64_FROM_BE(id.ordinal),
                         .destination = g_intern_string(from->name)};
    if (!ledger_recall(window->ledger, &note, window->error ? NULL : &window->error))
        window_halt_locked(window, NULL);
    else if (note_resolve(&note, outcome))
        ledger_note(window->ledger, &note);
    return outcome->verdict == VERDICT_NONE;
}

bool window_resolve(Window *window, const Destination *from, ParcelId id, Outcome *outcome,
                    Repeats *repeats)
{
    LOCKED(window);
    outcome->transmitted = true;
    Delivery *pending = find(&window->pending, from, id);
    Delivery *delivery = pending ? pending : find(&window->open, from, id);
    /* Any other failure that comes so early is about an earlier try. */
    bool is_answer = verdict_is_final(outcome->verdict) || outcome->suspect;
    bool awaited = pending || (delivery && delivery->in_flight && is_answer &&
                               delivery->early.verdict == VERDICT_NONE);
    if (awaited)
        repeats_remember_one(repeats, delivery, outcome);
    if (pending) {
        resolve(window, pending, outcome);
    } else if (awaited) {
        delivery->early = *outcome;
        *outcome = (Outcome){0};
    } else if (!delivery) {
        awaited = resolve_unread(window, from, id, outcome);
    }
    outcome_clear(outcome);
    return awaited;
}

void window_give_up(Window *window, const Destination *from, const char *reason)
{
    LOCKED(window);
    for (GList *place = window->pending.head, *next; place; place = next) {
        Delivery *delivery = place->data;
        next = place->next;
        if (delivery->copy.destination != from)
            continue;
        g_queue_unlink(&window->pending, place);
        note_resolve(&delivery->note,
                     &(Outcome){.verdict = VERDICT_TRY_LATER, .reason = g_strdup(reason)});
        window_journal(window, delivery);
    }
    window_halt_locked(window, NULL);
}

bool window_keep(Window *window)
{
    bool synced = ledger_sync(window->ledger, NULL);
    bell_ring(window->bell, 0);
    LOCKED(window);
    if (!synced)
        window_halt_locked(window, NULL);
    return synced && !window->error;
}
