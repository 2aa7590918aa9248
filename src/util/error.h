/* Errors travel as a sentence for a person, in a GError that is the last argument. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MUST_CHECK G_GNUC_WARN_UNUSED_RESULT

/* Sets `error` and returns false, so that a caller can `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* As fail(), adding ": " and the text of errno. The error's code is that errno. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For a caller that goes by the errno `code`, where its text would only confuse. */
bool fail_with_code(GError **error, int code, const char *sentence);

/* For when g_thread_try_new() has failed. The code is EAGAIN. */
bool fail_for_want_of_a_thread(GError **error);
