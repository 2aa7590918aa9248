/* The segments in which two forms of a message differ. */
#pragma once

#include "util/text.h"

/* `sign` is "-" for a segment that goes, and "+" for one that comes. */
typedef void (*ShowChange)(const char *sign, Span segment);

/* In the order of the messages, and in time that grows only as they do. */
void diff_segments(Span before, Span after, ShowChange show);
