#include "queue/feedback.h"

static void clear_numbered(void *numbered)
{
    outcome_clear(&((NumberedOutcome *)numbered)->outcome);
}

void feedback_clear(Feedback *feedback)
{
    g_clear_pointer(&feedback->outcomes, g_array_unref);
    feedback->passed = 0;
}

void feedback_add(Feedback *feedback, const Delivery *delivery)
{
    const Job *job = delivery->job;
    if (!job->received)
        return;
    uint64_t number = job->received + delivery->note.ordinal - 1;
    bool is_further_part = number == feedback->passed;
    feedback->passed = number;
    if (!(job->flags & JOB_IS_AWAITED))
        return;

    if (!feedback->outcomes) {
        feedback->outcomes = g_array_new(false, false, sizeof(NumberedOutcome));
        g_array_set_clear_func(feedback->outcomes, clear_numbered);
        is_further_part = false;
    }
    GArray *outcomes = feedback->outcomes;
    if (!is_further_part)
        g_array_append_val(outcomes, (NumberedOutcome){.number = number});
    outcome_join(&g_array_index(outcomes, NumberedOutcome, outcomes->len - 1).outcome,
                 &delivery->note.outcome);
}

bool feedback_flush(Feedback *feedback, Spool *spool, Tray *tray, GError **error)
{
    if (feedback->outcomes && !tray_add_outcomes(tray, feedback->outcomes, error))
        return false;
    if (feedback->passed)
        spool->passed = feedback->passed;
    feedback_clear(feedback);
    return true;
}
