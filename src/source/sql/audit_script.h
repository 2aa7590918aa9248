/* The audit table and the triggers that fill it, in each dialect. */
#pragma once

#include "source/sql/layout.h"

/* Statements for all of these SourceTables that have an Audit Table. They may be run twice. */
bool audit_write_script(Db *db, const GPtrArray *tables, GString *script, GError **error)
    MUST_CHECK;

/* Whether that part of the layout has a trigger, by any name, that logs as the script would. */
bool audit_has_triggers(Db *db, const Layout *layout, size_t part, bool *found, GError **error)
    MUST_CHECK;
