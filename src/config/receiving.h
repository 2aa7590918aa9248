/* The keys that describe a source, taken together. */
#pragma once

#include "config/fields.h"

FieldParser field_source;      /* const Source * */
FieldParser field_partitions;  /* unsigned */
FieldParser field_reply;       /* bool: whether it is "none" */
FieldParser field_timetable;   /* Timetable */
FieldParser field_max_waiting; /* uint64_t */

void receiving_clear(Settings *settings);

/* Those that its source has, once the first block is read. */
void receiving_apply_defaults(const Sketch *first);

/* Completes the options from the first block, and lists what is wrong with them. */
void receiving_check(const Sketch *first);
