/* Searches the messages that are not in the history yet: in the queue, or still to be taken in. */
#pragma once

#include "report/hit.h"

/* Adds at most one more than the query's limit to `hits`, first in line first. */
bool unfiled_search(Folder *folder, const char *connection, const Query *query, GPtrArray *hits,
                    GError **error) MUST_CHECK;
