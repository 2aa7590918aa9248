/* The secret that opens the web page. */
#pragma once

#include "config/plain_text.h"

/* 256 random bits, in hexadecimal. */
Secret *token_new(void);

/* Whether token_load() would work. Makes nothing. */
bool token_check(const char *path, GError **error);

/* Makes the file, for its owner alone, if it is missing. */
Secret *token_load(const char *path, GError **error);
