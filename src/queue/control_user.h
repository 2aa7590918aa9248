/* A person's command may run as another user than the one that serves the folder: the owner of
 * smm.lock or, until there is one, of the folder. What it creates must not lock that user out. */
#pragma once

#include "spool/folder.h"

#define CONTROL_USER_ADVICE                                                                        \
    "no smm is serving this folder, and its user could not write the files that you would "        \
    "create; run this as that user, or as root"

/* Whether that user will be able to write the files that this process creates in the folder. */
bool control_user_can_share(const Folder *folder);

/* Makes root that user for good; does nothing for anyone else. Call before any thread starts. */
bool control_user_assume(const char *path, GError **error) MUST_CHECK;
