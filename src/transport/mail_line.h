/* A line to a mail server, for SMTP or IMAP. */
#pragma once

#include "transport/line.h"

/* Whether `url` is one of `schemes`, and holds no login, query or option. */
bool mail_line_is_address(const char *url, const char *const *schemes);

/* For a line that was just opened: insists on TLS where that is due, and logs in unless `user` is
 * NULL or empty. */
void mail_line_prepare(Line *line, const char *user, const char *password);

/* Sends the mail that the handle has been given. */
CURLcode mail_line_submit(Line *line, const char *from, char **to);

/* As line_close(), but does not wait for the server's goodbye. */
void mail_line_close(Line *line);

/* What messages call the keys of a mail server. */
typedef struct {
    const char *url;
    const char *login;
} MailKeys;

/* As line_judge_failure(), for a failure to which the server put no code of its own. */
Step mail_line_judge_failure(const Line *line, CURLcode code, MailKeys keys, Outcome *outcome);
