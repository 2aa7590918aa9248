/* Writes JSON, seeing to the commas. `key` is NULL for an element of an array, or at the top. */
#pragma once

#include "util/text.h"

#include <stdint.h>

/* `bracket` is '{' or '['. */
void json_put_open(GString *out, const char *key, char bracket);
void json_put_close(GString *out, char bracket);

void json_put_null(GString *out, const char *key);

/* NULL gives the empty string. */
void json_put_text(GString *out, const char *key, const char *text);
void json_put_count(GString *out, const char *key, uint64_t count);
void json_put_flag(GString *out, const char *key, bool flag);

/* In milliseconds, as JavaScript counts. */
void json_put_time(GString *out, const char *key, int64_t time);
