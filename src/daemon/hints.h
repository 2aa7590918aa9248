/* What an event means for the folder in which it happened. */
#pragma once

#include "daemon/watch.h"
#include "queue/connection.h"

/* Whether a folder that is no connection needs another look. */
bool hints_concern_search(const WatchEvent *event);

/* Notes what the event says about a request file, and returns the nudges that it calls for. */
unsigned hints_for_connection(const WatchEvent *event, Arrivals *arrivals);
