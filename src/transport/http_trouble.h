/* What an HTTP status or a failed transfer means for a message, and how to tell staff. */
#pragma once

#include "transport/transport.h"

#include <curl/curl.h>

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

typedef struct {
    CURLcode code;
    const char *text; /* libcurl's error buffer */
    int system_error;
    long status;       /* 0 if none came */
    long proxy_status; /* the answer to CONNECT, or 0 */
    bool certificate_asked;
    bool connected;
    bool through_proxy;
} HttpFailure;

void http_judge_failure(const HttpFailure *failure, Outcome *outcome);
