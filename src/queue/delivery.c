#include "queue/delivery.h"

enum {
    OVERHEAD = 700, /* this struct, the labels and the ledger's index */
};

Delivery *delivery_new(Job *job, Copy copy, uint64_t ordinal)
{
    Delivery *delivery = g_new(Delivery, 1);
    *delivery = (Delivery){
        .job = job_ref(job),
        .copy = copy,
        .note = {.file = job->id,
                 .ordinal = ordinal,
                 .destination = g_intern_string(copy.destination ? copy.destination->name : "")},
        .place_in_file_order.data = delivery,
        .place_among_open.data = delivery,
        .parcel = {.file = job->id,
                   .ordinal = ordinal,
                   .file_name = job->name,
                   .message = copy.outgoing ? copy.outgoing : copy.part,
                   .targets = copy.targets},
    };
    return delivery;
}

void delivery_free(Delivery *delivery)
{
    job_unref(delivery->job);
    copy_clear(&delivery->copy);
    note_clear(&delivery->note);
    outcome_clear(&delivery->parcel.outcome);
    outcome_clear(&delivery->early);
    g_free(delivery);
}

static size_t room_of(const GString *text)
{
    return text ? text->allocated_len : 0;
}

size_t delivery_weigh(const Delivery *delivery)
{
    const Note *note = &delivery->note;
    const Copy *copy = &delivery->copy;
    return OVERHEAD + (copy->part ? room_of(copy->part->text) : 0) +
           (copy->outgoing ? room_of(copy->outgoing->text) : 0) + room_of(copy->shown) +
           room_of(note->outcome.response) + room_of(note->outcome.update) +
           room_of(note->outcome.onward) + room_of(note->sent);
}

bool deliveries_conflict(const Delivery *a, const Delivery *b)
{
    const char *first = a->copy.part->ordering_key;
    const char *second = b->copy.part->ordering_key;
    return !*first || !*second || g_str_equal(first, second);
}

void skip_locate(Skip *skip, const Delivery *first_waiting)
{
    if (skip->located)
        return;
    skip->located = true;
    skip->file = first_waiting->note.file;
    skip->ordinal = first_waiting->note.ordinal;
}

static const char *reason_to_skip(const Delivery *delivery, Skip *skip)
{
    skip_locate(skip, delivery);
    const Note *note = &delivery->note;
    if (!file_id_equal(&note->file, &skip->file) ||
        !(skip->whole_file || note->ordinal == skip->ordinal))
        return NULL;
    skip->count++;
    return note->outcome.transmitted ? "a person skipped it; it went out before with no answer, "
                                       "and may have been delivered"
                                     : "a person skipped it";
}

bool delivery_reject_unsent(Delivery *delivery, Skip *skip)
{
    const char *reason = delivery->copy.part->fault;
    if (!reason && skip)
        reason = reason_to_skip(delivery, skip);
    if (!reason)
        return false;
    outcome_clear(&delivery->note.outcome);
    const char *detail = delivery->copy.part->detail;
    outcome_set(&delivery->note.outcome, VERDICT_REJECTED, "%s%s%s", reason,
                detail ? BEFORE_DETAIL : "", detail ? detail : "");
    delivery->note.time = g_get_real_time();
    return true;
}

static void note_add_try(Note *note, Outcome *outcome)
{
    outcome_clear(&note->outcome);
    note->outcome = *outcome;
    *outcome = (Outcome){0};
    note->time = g_get_real_time();
    note->tries++;
    bool strike = verdict_is_failure(note->outcome.verdict) && note->outcome.suspect;
    note->strikes = strike ? note->strikes + 1 : 0;
}

void delivery_add_try(Delivery *delivery)
{
    bool came_home = delivery->early.verdict != VERDICT_NONE;
    note_add_try(&delivery->note, came_home ? &delivery->early : &delivery->parcel.outcome);
    outcome_clear(&delivery->parcel.outcome);
}

void delivery_note_what_was_sent(Delivery *delivery)
{
    Note *note = &delivery->note;
    Copy *copy = &delivery->copy;
    bool went_out = note->outcome.transmitted || note->outcome.verdict == VERDICT_PENDING;
    if (!copy->outgoing || !went_out || verdict_is_failure(note->outcome.verdict))
        return;
    g_clear_pointer(&note->sent, string_free);
    const GString *text = copy->outgoing->text;
    note->sent = copy->shown ? g_steal_pointer(&copy->shown)
                             : g_string_new_len(text->str, (gssize)text->len);
}

bool note_resolve(Note *note, Outcome *outcome)
{
    if (note->outcome.verdict != VERDICT_PENDING)
        return false;
    note->tries--;
    outcome->transmitted = true;
    note_add_try(note, outcome);
    return true;
}
