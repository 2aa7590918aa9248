/* The keys of `Source: SQL`: those of one table, or a list of tables that start from them. */
#pragma once

#include "config/fields.h"

/* Checks that the value can be read, and leaves the rest to source_tables_read(). */
FieldParser field_of_source_table;

/* After the first block has been read. Adds to its settings' faults. */
void source_tables_read(const Sketch *first);
void source_tables_clear(SqlOptions *options);
