/* The faults and warnings that reading a config turns up. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The line for what is about no line in particular. */
#define WHOLE_FILE 1

/* Adds "smm.config.txt:LINE: " and the sentence, unless just that is there already. */
void findings_add(GPtrArray *findings, unsigned line, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether further ones are dropped, so that a wrong file cannot flood the log. */
bool findings_full(const GPtrArray *findings);
