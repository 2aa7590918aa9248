#include "queue/trial.h"

#include "util/digest.h"

enum {
    STRIKES_BEFORE_TRIAL = 5,
    UNEXPLAINED_TOLERATED = 2,
    MOST_SUSPECTS = 16,
};

typedef struct {
    Digest text;
    uint64_t strikes;
} Suspect;

bool trial_admits(const Trial *trial, const Delivery *candidate)
{
    const Delivery *accused = trial->accused;
    if (candidate == accused || candidate->copy.destination != accused->copy.destination ||
        !g_str_equal(candidate->copy.part->type, accused->copy.part->type))
        return false;

    /* Queries name no patient, and may pass one another. */
    const char *key = candidate->copy.part->ordering_key;
    if (!*key)
        return !*accused->copy.part->ordering_key;
    for (const GList *place = candidate->place_among_open.prev; place; place = place->prev) {
        const Delivery *earlier = place->data;
        const Message *message = earlier->copy.part;
        bool maybe_same_patient = !*message->ordering_key && earlier != accused &&
                                  g_str_equal(message->type, candidate->copy.part->type);
        if (maybe_same_patient || g_str_equal(key, message->ordering_key))
            return false;
    }
    return true;
}

static void convict(Note *note, Ledger *ledger)
{
    g_autofree char *cause = g_steal_pointer(&note->outcome.reason);
    uint64_t unexplained = ledger_state(ledger).unexplained;
    note->cornered = unexplained >= UNEXPLAINED_TOLERATED;
    if (note->cornered) {
        outcome_set(&note->outcome, VERDICT_SETUP_PROBLEM,
                    "a third message in a row fails although others get through, so it is not set "
                    "aside; ask the registry what is wrong with it: %s",
                    cause);
        return;
    }
    outcome_set(&note->outcome, VERDICT_REJECTED,
                "this message failed again and again while another got through, and may have been "
                "delivered: %s",
                cause);
    note->outcome.transmitted = true;
    ledger_set_unexplained(ledger, unexplained + 1);
}

void trial_review(Trial *trial, Delivery *delivery, bool alone, Ledger *ledger)
{
    Note *note = &delivery->note;
    if (delivery == trial->probe) {
        trial->probe = NULL;
        trial->probe_answered =
            verdict_is_final(note->outcome.verdict) && note->outcome.transmitted;
        return;
    }
    bool tried_again = delivery == trial->accused;
    *trial = (Trial){0};

    if (note->outcome.verdict == VERDICT_ACCEPTED && ledger_state(ledger).unexplained > 0)
        ledger_set_unexplained(ledger, 0);
    if (note->strikes < STRIKES_BEFORE_TRIAL)
        return;
    if (tried_again || note->cornered)
        convict(note, ledger);
    else if (alone)
        trial->accused = delivery;
}

void suspects_clear(Suspects *suspects)
{
    g_clear_pointer(&suspects->last, g_array_unref);
}

static Digest text_of(const Delivery *delivery)
{
    return digest_of(span_of(delivery->note.destination),
                     span_of_string(delivery->copy.part->text));
}

static Suspect *find_suspect(const Suspects *suspects, const Delivery *delivery)
{
    if (!suspects->last || !(delivery->job->flags & JOB_IS_LENT))
        return NULL;
    Digest text = text_of(delivery);
    for (unsigned i = 0; i < suspects->last->len; i++) {
        Suspect *suspect = &g_array_index(suspects->last, Suspect, i);
        if (span_equal(span_of_digest(&suspect->text), span_of_digest(&text)))
            return suspect;
    }
    return NULL;
}

void suspects_note(Suspects *suspects, const Delivery *delivery)
{
    const Note *note = &delivery->note;
    uint64_t strikes = verdict_is_failure(note->outcome.verdict) ? note->strikes : 0;
    Suspect *known = find_suspect(suspects, delivery);
    if (known)
        known->strikes = strikes;
    if (known || strikes == 0 || !(delivery->job->flags & JOB_IS_LENT))
        return;
    if (!suspects->last)
        suspects->last = g_array_new(false, false, sizeof(Suspect));
    if (suspects->last->len == MOST_SUSPECTS)
        g_array_remove_index(suspects->last, 0);
    g_array_append_val(suspects->last, ((Suspect){text_of(delivery), strikes}));
}

void suspects_recall(const Suspects *suspects, Delivery *delivery)
{
    const Suspect *known = find_suspect(suspects, delivery);
    if (known)
        delivery->note.strikes = known->strikes;
}
