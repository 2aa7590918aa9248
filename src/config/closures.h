/* Reads the value of Blocked Times. */
#pragma once

#include "config/hours.h"
#include "util/error.h"
#include "util/text.h"

/* Such as "Sat 22:00-02:00, Sun, Fri 6pm-Mon 6am", as an array of Closure that is never empty. The
 * error is a predicate, as in values.h. */
GArray *closures_parse(Span text, GError **error);
