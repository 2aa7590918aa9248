/* Which blocks get messages: the first, and with it the members of the RXA filter. */
#pragma once

#include "config/blocks.h"

/* Those of `blocks`, in order. Adds a finding for each that is left out or at fault. */
GPtrArray *members_choose(Settings *settings, const GPtrArray *blocks);
