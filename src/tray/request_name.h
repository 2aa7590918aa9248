/* What the name of a file in request/ says about it. */
#pragma once

#include <stdbool.h>

#define REJECTED ".rejected"
#define REASON ".reason"
#define UNUSABLE ".unusable" /* ends the name of what was received, but must not be sent */

/* The name of a request that smm made starts with a number of this length. */
#define HANDOVER_DIGITS 12

/* Dot files, and smm's own rejected files: never sent, and not worth a word. */
bool name_is_ignored(const char *name);

/* A name that programs give to a file while they write it. */
bool name_is_temporary(const char *name);
