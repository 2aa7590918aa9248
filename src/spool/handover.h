/* Makes requests of what is in the tray, each message exactly once. */
#pragma once

#include "spool/spool.h"
#include "tray/tray.h"

/* Takes a few megabytes at most. */
bool handover_take(Spool *spool, Tray *tray, bool *left_some, GError **error) MUST_CHECK;
