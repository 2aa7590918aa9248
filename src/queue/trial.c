#include "queue/trial.h"

enum {
    STRIKES_BEFORE_TRIAL = 5,
    UNEXPLAINED_TOLERATED = 2,
};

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

/* Its place, or -1. */
static int find_suspect(const Suspects *suspects, const Delivery *delivery, Digest *text)
{
    *text =
        digest_of(span_of(delivery->note.destination), span_of_string(delivery->copy.part->text));
    for (int i = 0; i < (int)G_N_ELEMENTS(suspects->last); i++)
        if (span_equal(span_of_digest(&suspects->last[i].text), span_of_digest(text)))
            return i;
    return -1;
}

void suspects_note(Suspects *suspects, const Delivery *delivery)
{
    const Note *note = &delivery->note;
    unsigned strikes = verdict_is_failure(note->outcome.verdict) ? note->strikes : 0;
    if (!(delivery->job->flags & JOB_IS_LENT) || (strikes == 0 && suspects->count == 0))
        return;
    Digest text;
    int place = find_suspect(suspects, delivery, &text);
    if (place < 0 && strikes == 0)
        return;
    if (place < 0)
        place = (int)(suspects->count++ % G_N_ELEMENTS(suspects->last));
    suspects->last[place].text = text;
    suspects->last[place].strikes = strikes;
}

void suspects_recall(const Suspects *suspects, Delivery *delivery)
{
    if (!(delivery->job->flags & JOB_IS_LENT) || suspects->count == 0)
        return;
    Digest text;
    int place = find_suspect(suspects, delivery, &text);
    if (place >= 0)
        delivery->note.strikes = suspects->last[place].strikes;
}
