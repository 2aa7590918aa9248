/* Connection strings: which dialect one is for, and what smm adds to it. */
#pragma once

#include "database/dialect.h"

/* NULL, with a predicate that holds no part of the string, if it cannot be used. */
const Dialect *odbc_string_dialect(const char *connection, GError **error);

/* The string to give the driver: a secret. `lock_wait` is how long to wait for a lock. */
char *odbc_string_complete(const DbOptions *options, const Dialect *dialect, int64_t lock_wait,
                           GError **error);
