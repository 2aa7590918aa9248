/* A connection's smm.log.txt, or a file like it. Any thread may write. No text can forge a line,
 * but keeping secrets and patient data out is the caller's duty. */
#pragma once

#include "util/waker.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define LOG_NAME "smm.log.txt"

enum {
    LOG_LINE_LIMIT = 2000, /* in bytes; the rest is cut off */
};

typedef struct {
    const char *name;
    const char *old_name; /* what it is renamed to at its limit */
    size_t limit;
    size_t unwritten_limit; /* further lines are dropped, and a line says how many */
} LogFile;

typedef struct Log Log;

Log *log_new(void);
Log *log_new_for(const LogFile *file);
void log_free(Log *log);

/* Written before the next line, and at the top of each new file. */
void log_set_heading(Log *log, const char *heading);

/* Adds a line, in memory. A NULL log drops it. */
void log_line(Log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For threads other than the one that flushes: the waker has that done soon. Set it first. */
void log_set_waker(Log *log, Waker waker);
void log_hurry(Log *log);

/* Writes the added lines to the file in `folder`. If that fails, they wait for the next call. */
bool log_flush(Log *log, int folder, gid_t group);

/* Prints "smm: " and one line on standard error: for what belongs to no connection's log. */
void log_to_stderr(const char *format, ...) G_GNUC_PRINTF(1, 2);
