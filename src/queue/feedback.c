#include "queue/feedback.h"

static void clear_numbered(void *numbered)
{
    outcome_clear(&((NumberedOutcome *)numbered)->outcome);
}

void feedback_clear(Feedback *feedback)
{
    g_clear_pointer(&feedback->outcomes, g_array_unref);
    outcome_clear(&feedback->whole);
    *feedback = (Feedback){0};
}

void feedback_add(Feedback *feedback, const Delivery *delivery)
{
    const Job *job = delivery->job;
    if (!job->received)
        return;
    feedback->passed = job->received + delivery->note.ordinal - 1;
    if (!(job->flags & JOB_IS_AWAITED))
        return;
    feedback->incomplete |= delivery->withdrawn;
    if (!feedback->incomplete)
        outcome_join(&feedback->whole, &delivery->note.outcome);
    if (delivery->more_follow)
        return;

    if (!feedback->outcomes) {
        feedback->outcomes = g_array_new(false, false, sizeof(NumberedOutcome));
        g_array_set_clear_func(feedback->outcomes, clear_numbered);
    }
    if (feedback->incomplete) {
        outcome_clear(&feedback->whole);
        feedback->whole.verdict = VERDICT_TRY_LATER;
    }
    g_array_append_val(feedback->outcomes, ((NumberedOutcome){feedback->passed, feedback->whole}));
    feedback->whole = (Outcome){0};
    feedback->incomplete = false;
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
