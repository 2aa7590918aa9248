/* The end of a connection's log. */
#pragma once

#include <stddef.h>

/* The whole lines among its last `size` bytes; empty if it cannot be read. */
char *log_tail(const char *connection, size_t size);
