/* The roots that a command is to work on. */
#pragma once

/* Joins the operands, which follow the command's name in `argv`, and the roots in the smm.ini at
 * `ini_path`, which may be NULL. Returns 0 and sets `*roots`, or complains and returns the exit
 * status. */
int roots_gather(char **argv, const char *ini_path, char ***roots);
