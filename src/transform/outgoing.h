/* Makes what a destination is sent from its part of a message. */
#pragma once

#include "transform/plan.h"

/* Sets `outgoing` and `shown` by the destination's rules. The error holds no content. */
bool outgoing_make(Copy *copy, const char *file_name, GError **error) MUST_CHECK;
