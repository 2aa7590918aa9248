/* The roots that a command is to work on. */
#pragma once

#include "config/ini.h"

/* Joins the operands, which follow the command's name in `argv`, and the roots in the smm.ini at
 * `ini_path`, which may be NULL. Returns 0 and sets `*roots`, or complains and returns the exit
 * status. */
int roots_gather(char **argv, const char *ini_path, char ***roots);

/* The same, and sets `*loaded` to that smm.ini, if there is one. */
int roots_gather_with_ini(char **argv, const char *ini_path, char ***roots, Ini **loaded);
