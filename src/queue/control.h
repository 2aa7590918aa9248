/* What a person can do to a connection, from a command or the web page, with or without a daemon.
 * Each blocks on the disk, logs who did what, and returns a sentence saying what happened, or NULL
 * with `error` set. `folder` is a real path; `by` is such as "smm pause (user ann)". */
#pragma once

#include "util/error.h"

char *control_pause(const char *folder, const char *by, GError **error);
char *control_resume(const char *folder, const char *by, GError **error);

/* Only makes the wish. Without a daemon, the caller should then serve the folder once. */
char *control_retry(const char *folder, const char *by, GError **error);

/* Waits until it is done. */
char *control_skip(const char *folder, bool whole_file, const char *by, GError **error);

/* Queues the rejected file of that name in request/ again, overwriting nothing. */
char *control_resend(const char *folder, const char *name, const char *by, GError **error);

/* Has the folder's source or transport queue again what was set aside at its other end. */
char *control_resend_remote(const char *folder, const char *by, GError **error);

/* Whether this is the name of a rejected file. */
bool control_can_resend(const char *name);
