/* The roots that a command is to work on. */
#pragma once

#include "config/ini.h"
#include "report/walk.h"

/* Joins the operands, which follow the command's name in `argv`, and the roots in the smm.ini at
 * `ini_path`, which may be NULL. Returns 0 and sets `*roots`, or complains and returns the exit
 * status. Unless `loaded` is NULL, it gets that smm.ini. */
int roots_gather(char **argv, const char *ini_path, char ***roots, Ini **loaded);

/* For an inventory with no connection: says so, and what to do, in one line without its end. */
char *roots_explain_emptiness(const Inventory *inventory);
