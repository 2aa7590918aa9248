/* Checks a JSON value and reads fields from it, without building a tree. Jansson would refuse
 * valid JSON (a number out of range, \u0000 in a name), round long numbers, and cost far more. */
#pragma once

#include "util/text.h"

#define JSON_MAX_DEPTH 256

/* NULL if `text` is one value, with any blanks around it. Otherwise the cause, which holds no
 * content, and `*offset` is where it was seen. Whether it is UTF-8 is for the caller to check. */
const char *json_scan_fault(Span text, size_t *offset);

/* Appends the text of each string, number and boolean at a dotted path, or in an array there. */
void json_scan_field(Span text, const char *path, GPtrArray *values);

/* Steps through an object or array that has no fault. `*rest` starts as its text. Sets `value` to
 * the next member's, and for an object `name` too, with its quotes. False at the end. */
bool json_scan_next(Span *rest, Span *name, Span *value);
