/* What clinic staff call the fields of VXU and QBP messages, and the errors of HL7 table 0357. */
#pragma once

#include "util/text.h"

/* The number in a part of an error's location; 0 if it is none. */
unsigned field_number(Span digits);

/* Such as "birth date" for PID and 7; with field 0, the segment. NULL for an uncommon one. */
const char *field_name(Span segment, unsigned field);

/* If `error` is only a code of the table, or the table's text for one, appends what it means for
 * the field of that name, which may be NULL: "birth date is missing". */
bool standard_error_explain(GString *out, Span error, const char *name);
