/* What an HTTP status or a failed transfer means for a message, and how to tell staff. */
#pragma once

#include "transport/line_trouble.h"

static inline bool http_is_success(long status)
{
    return status / 100 == 2;
}

/* Whether servers give this status when one message is more than they can handle. */
static inline bool http_may_blame_message(long status)
{
    return status == 400 || status == 500;
}

/* Sets the verdict, reason and `suspect` for a status that is no success. */
void http_judge_status(long status, Outcome *outcome);

/* The step that such a status fails. */
Step http_step_of(long status);

/* As line_judge_failure(), for a line that speaks HTTP. */
Step http_judge_failure(const LineFailure *failure, Outcome *outcome);
