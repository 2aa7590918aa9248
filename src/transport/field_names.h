/* What clinic staff call the fields of VXU and QBP messages, and the errors of HL7 table 0357. */
#pragma once

#include "util/text.h"

/* Such as "birth date" for PID and 7; with field 0, the segment. NULL for an uncommon one. */
const char *field_name(Span segment, unsigned field);

/* Such as "is missing" for 101: what is wrong with a field. NULL for any other kind of code. */
const char *error_code_predicate(Span code);

/* Such as "a required field is missing" for 101. NULL if the table does not have it. */
const char *error_code_meaning(Span code);
