#include "queue/delivery.h"

enum {
    OVERHEAD = 700, /* this struct, the labels and the ledger's index */
};

Delivery *delivery_new(Job *job, Message *message, uint64_t ordinal, const Destination *destination)
{
    Delivery *delivery = g_new(Delivery, 1);
    *delivery = (Delivery){
        .job = job_ref(job),
        .message = message,
        .destination = destination,
        .note = {.file = job->id,
                 .ordinal = ordinal,
                 .destination = g_intern_string(destination ? destination->name : "")},
        .place_in_file_order.data = delivery,
        .place_among_open.data = delivery,
        .parcel = {.file = job->id, .ordinal = ordinal, .message = message},
    };
    return delivery;
}

void delivery_free(Delivery *delivery)
{
    job_unref(delivery->job);
    g_clear_pointer(&delivery->message, message_free);
    note_clear(&delivery->note);
    outcome_clear(&delivery->parcel.outcome);
    g_free(delivery);
}

static size_t room_of(const GString *text)
{
    return text ? text->allocated_len : 0;
}

size_t delivery_weigh(const Delivery *delivery)
{
    const Note *note = &delivery->note;
    return OVERHEAD + (delivery->message ? room_of(delivery->message->text) : 0) +
           room_of(note->outcome.response) + room_of(note->outcome.update) + room_of(note->sent);
}

bool deliveries_conflict(const Delivery *a, const Delivery *b)
{
    const char *first = a->message->ordering_key;
    const char *second = b->message->ordering_key;
    return !*first || !*second || g_str_equal(first, second);
}

void note_add_try(Note *note, Outcome *outcome)
{
    outcome_clear(&note->outcome);
    note->outcome = *outcome;
    *outcome = (Outcome){0};
    note->time = g_get_real_time();
    note->tries++;
    bool strike = verdict_is_failure(note->outcome.verdict) && note->outcome.suspect;
    note->strikes = strike ? note->strikes + 1 : 0;
}

bool note_resolve(Note *note, Outcome *outcome)
{
    if (note->outcome.verdict != VERDICT_PENDING)
        return false;
    note->tries--;
    note_add_try(note, outcome);
    return true;
}
