/* What a line that failed means for a message, and how to tell staff. */
#pragma once

#include "transport/line.h"

#define LINE_PROXY_WANTS_LOGIN                                                                     \
    "the proxy wants a login; write Proxy as http://user:password@host:port"

typedef struct {
    CURLcode code;
    const char *text; /* libcurl's error buffer */
    int system_error;
    long status;       /* of HTTP; 0 if none came */
    long proxy_status; /* the answer to CONNECT, or 0 */
    bool certificate_asked;
    bool connected;
    bool through_proxy;
    const char *url_key; /* what to call the address; NULL for "the URL" */
} LineFailure;

/* Good until the line is next used. `connected` is whether it was ready to carry a message. */
LineFailure line_failure(const Line *line, CURLcode code, bool connected);

/* Sets the verdict and the reason, and returns the step that failed. Clears `transmitted` if the
 * server refused the handshake. */
Step line_judge_failure(const LineFailure *failure, Outcome *outcome);

/* For a message that was written to a line that then failed. */
void line_warn_of_duplicate(const Line *line, const char *control_id);
