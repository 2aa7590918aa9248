/* Searches the messages that are not in the history yet: in the queue, or still to be taken in. */
#pragma once

#include "report/hit.h"

/* Adds at most one more than the query's limit to `hits`, first in line first. */
bool unfiled_search(Folder *folder, const char *connection, const Query *query, GPtrArray *hits,
                    GError **error) MUST_CHECK;

/* Adds the messages that have one of these `numbers`, of uint64_t: those still in the tray too. */
bool unfiled_search_received(Folder *folder, const char *connection, const GArray *numbers,
                             GPtrArray *hits, GError **error) MUST_CHECK;
