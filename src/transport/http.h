/* One kept-alive HTTP line to a destination, for any transport that posts. */
#pragma once

#include "transport/transport.h"

#define HTTP_MAX_REPLY_MEGABYTES 16
#define HTTP_MAX_HEAD_KILOBYTES 64

typedef struct Http Http;

/* What to post, in pieces, so that a large body need never be in memory whole. */
typedef struct {
    size_t length;
    const char *whole; /* or NULL */
    /* Called if there is no `whole`. Gives the piece that starts at `offset`, which is 0 or the
     * end of the piece before; that one need not last. */
    Span (*piece_at)(void *source, size_t offset);
    void *source;

    const char *id;     /* for the header Idempotency-Key, or NULL */
    char *content_type; /* with `id`: if not NULL, in place of the line's own */
} HttpBody;

/* Good until http_forget_reply(). */
typedef struct {
    long status;
    Span body;
    const char *content_type; /* never NULL */
} HttpReply;

/* Checks the URL, the proxy and the TLS files, as Transport.check does. */
bool http_check(const Destination *destination, const char **key, GError **error);

/* The same for User Id and Password as Basic credentials, and the header that carries them. */
bool http_check_basic(const Destination *destination, const char **key, GError **error);
char *http_basic_header(const Destination *destination);

/* `headers` are whole lines, ending with NULL. Does not connect yet. */
Http *http_open(const SessionOptions *options, const char *const *headers);
void http_close(Http *http);

/* Posts `body`, which carries the message `control_id` (NULL for none), and sets the outcome's
 * `transmitted` and `retry_after`. Returns true with a whole reply of any status for the caller to
 * judge, or false having set the verdict. */
bool http_post(Http *http, const HttpBody *body, const char *control_id, HttpReply *reply,
               Outcome *outcome);

/* How far the last post came, if it returned false. */
Step http_failed_step(const Http *http);

/* Call after each post, so that an idle line does not hold on to a huge reply. */
void http_forget_reply(Http *http);
