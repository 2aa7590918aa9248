/* Tells where a folder's rows come from and go to, so that none is sent back where it came from. */
#pragma once

#include "config/settings.h"

/* Sets `comes_from` and `goes_to` of each destination's tables. For settings with no fault. */
void peers_find(Settings *settings);
