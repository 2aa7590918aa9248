/* The commands of `smm`. Each gets its own name as argv[0] and returns the exit status. main() has
 * already called supervisor_init(). */
#pragma once

#include "util/log.h"

#include <glib.h>
#include <stdbool.h>

int command_check(int argc, char **argv);
int command_demo(int argc, char **argv);
int command_find(int argc, char **argv);
int command_init(int argc, char **argv);
int command_pause(int argc, char **argv);
int command_preview(int argc, char **argv);
int command_rejects(int argc, char **argv);
int command_resend(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_retry(int argc, char **argv);
int command_run(int argc, char **argv);
int command_skip(int argc, char **argv);
int command_status(int argc, char **argv);
int command_sync(int argc, char **argv);

/* What `smm retry` does, for another command that ends with it. */
int command_try_now(const char *command, const char *folder, const char *sentence);

/* Takes the options out of a command's arguments, leaving its name and its operands. Answers
 * --help and exits. On a mistake it says so and returns false: exit with EX_USAGE. `details` ends
 * the help, and may be NULL. */
bool command_parse(int *argc, char ***argv, const GOptionEntry *options, const char *details);

/* Complains, points to the command's --help, and returns EX_USAGE. */
int command_misused(const char *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Complains in the error's words, and returns `status`. */
int command_fail(int status, const GError *error);

void command_complain_of_each(const GPtrArray *sentences);

/* To standard output. A failure sets errno, and draws a complaint unless the reader has left. */
bool command_print(const GString *text);
