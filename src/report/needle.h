/* Looks for a text, whatever the case of its letters, about as fast as memmem(). A letter whose
 * other case has another length in UTF-8, such as a dotless i, matches only as it is given. */
#pragma once

#include "util/text.h"

typedef struct {
    size_t length;
    char *lower;
    char *upper;
    size_t shifts[256]; /* by the last two bytes of a place that was tried */
} Needle;

/* `text` has two bytes or more, if needle_find() is to be called. */
Needle *needle_new(Span text);
void needle_free(Needle *needle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Needle, needle_free)

bool needle_starts(const Needle *needle, Span text);

/* The first occurrence, or NULL. */
const char *needle_find(const Needle *needle, Span text);
