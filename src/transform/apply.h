/* Runs a destination's rules over the text of a message. */
#pragma once

#include "transport/transport.h"

#include <time.h>

/* All that the result depends on. */
typedef struct {
    const Destination *destination; /* which has rules */
    Span text;                      /* in UTF-8 */
    const char *file_name;
    time_t now;
} Occasion;

/* NULL if the message cannot take a rule. The error names that rule, and holds no content. */
GString *rules_apply(const Occasion *occasion, GError **error);

/* The same with *** for whatever comes from the password; NULL if no rule puts one in. */
GString *rules_apply_masked(const Occasion *occasion);

/* Names the rule from which on `charset` cannot hold the text; NULL if it never could. */
char *rules_blame_for_charset(const Occasion *occasion, const char *charset);
