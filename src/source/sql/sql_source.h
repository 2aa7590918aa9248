/* `Source: SQL`: sends the rows of tables, and then their changes. doc/tables.md describes it. */
#pragma once

#include "database/db.h"
#include "source/source.h"

extern const Source sql_source;

/* `cancelled` may be NULL. */
Db *sql_source_connect(const SourceOptions *options, const atomic_bool *cancelled, GError **error);
