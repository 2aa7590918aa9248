/* A connection's smm.log.txt. Any thread may write. No text can forge a line, but keeping secrets
 * and patient data out is the caller's duty. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define LOG_NAME "smm.log.txt"

typedef struct Log Log;

Log *log_new(void);
void log_free(Log *log);

/* Written before the next line, and at the top of each new file. */
void log_set_heading(Log *log, const char *heading);

/* Adds a line, in memory. A NULL log drops it. */
void log_line(Log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes the added lines to the file in `folder`. If that fails, they wait for the next call. */
bool log_flush(Log *log, int folder, gid_t group);

/* Prints "smm: " and one line on standard error: for what belongs to no connection's log. */
void log_to_stderr(const char *format, ...) G_GNUC_PRINTF(1, 2);
