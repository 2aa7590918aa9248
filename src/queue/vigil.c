#include "queue/vigil.h"

/* The other end may be working off a backlog, or waiting for its own next retry. */
#define TIMEOUTS_UNTIL_OVERDUE 5

void vigil_clear(Vigil *vigil)
{
    g_free(vigil->complaint);
    *vigil = (Vigil){0};
}

bool vigil_review(Vigil *vigil, const QueueState *state, const Settings *settings, Log *log)
{
    if (!state->pending_since) {
        vigil_clear(vigil);
        return false;
    }
    int64_t now = g_get_monotonic_time();
    if (!vigil->answered_at || state->answers != vigil->answers)
        vigil->answered_at = now;
    vigil->answers = state->answers;

    int64_t timeout = ((const Destination *)settings->destinations->pdata[0])->timeout;
    bool overdue = g_get_real_time() - state->pending_since > TIMEOUTS_UNTIL_OVERDUE * timeout;
    if (overdue && !vigil->complaint) {
        vigil->complaint = g_strdup_printf("a reply is overdue: a message was handed over at %s, "
                                           "and has no outcome yet; look at the other end",
                                           clock_text(state->pending_since).text);
        log_line(log, "problem: %s", vigil->complaint);
    } else if (!overdue) {
        g_clear_pointer(&vigil->complaint, g_free);
    }
    return now - vigil->answered_at > timeout;
}
