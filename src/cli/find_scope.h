/* What `smm find` and `smm rejects` look at: some connections, over a period. */
#pragma once

#include "report/period.h"

#define SCOPE_DATES_HELP "A DATE is 2027-01-31, today, yesterday, or an age such as 7d or 12h.\n"

/* Starts zeroed. */
typedef struct {
    char *since;
    char *until;
    char *ini_path;

    char **connections;
    Period period;
    bool is_incomplete;
} Scope;

/* clang-format off */
#define SCOPE_OPTIONS(scope) \
    {"since", 0, 0, G_OPTION_ARG_FILENAME, &(scope).since, "Leave out what is older", "DATE"}, \
    {"until", 0, 0, G_OPTION_ARG_FILENAME, &(scope).until, "Leave out what is newer", "DATE"}, \
    {"config", 0, 0, G_OPTION_ARG_FILENAME, &(scope).ini_path, "Also use the roots of this smm.ini", "FILE"}
/* clang-format on */

/* `argv` is the command's name and its roots. Returns 0, or complains and returns the exit status.
 */
int scope_resolve(Scope *scope, char **argv);

/* Complains of `trouble`, unless it is NULL, and notes that the answer is incomplete. */
void scope_complain(Scope *scope, const char *trouble);

/* Prints `out`, and returns `status`, or EX_IOERR if the answer is incomplete or cannot be written.
 */
int scope_finish(Scope *scope, const GString *out, int status);

void scope_clear(Scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scope, scope_clear)
