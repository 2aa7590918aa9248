/* A line on standard error that shows how far `run --once` has got. */
#pragma once

typedef struct ProgressBar ProgressBar;

/* NULL unless standard error is a terminal. */
ProgressBar *progress_start(const char *const *roots);

/* Prints as log_to_stderr() does, without mixing with the bar. */
void progress_say(const char *sentence);

/* Wipes the line, and does not wait for a disk. Takes NULL too. */
void progress_stop(ProgressBar *bar);
