/* The kinds of value that keys take. Errors are predicates, such as "must be yes or no", to follow
 * the key's name. They never quote the value. */
#pragma once

#include "config/plain_text.h"
#include "config/words.h"

#include <stdint.h>

/* Such as 500ms, 30 s, 1.5h or 2 days, in microseconds. Only 0 needs no unit. */
bool value_duration(Span text, int64_t *duration, GError **error);

/* Such as 4096, 512k or 16 MB, in bytes. The units are powers of 1024. */
bool value_size(Span text, int64_t *size, GError **error);

/* A whole number from 1 to `most`. */
bool value_count(Span text, int64_t most, int64_t *count, GError **error);

/* Such as 20/s, 100 per minute or 5/10s, as the microseconds from one to the next. */
bool value_rate(Span text, int64_t *interval, GError **error);

/* Such as 8:05, 24:00, 08:00:00 or 8:00 AM, in seconds after midnight. */
bool value_time_of_day(Span text, int *seconds, GError **error);

bool value_yes_no(Span text, bool *yes, GError **error);

/* Durations above 0 between commas, as an array of int64_t that is never empty. */
GArray *value_schedule(Span text, GError **error);

bool value_choice(Span text, WordList choices, size_t *index, GError **error);

/* Without the quotes that Explorer's "Copy as path" adds. */
char *value_path(Span text);

/* The password itself, whether `text` is plain or starts with PASSWORD_HIDDEN_BY_SMM|. */
Secret *value_password(Span text, GError **error);

/* A URL without its user, password, query and fragment, safe for the log. */
char *value_shown_url(const char *url);

/* The host of a URL, or NULL if it has none. */
char *value_url_host(Span url);

/* The items between commas, trimmed, without empty ones. */
char **value_list(Span text);
