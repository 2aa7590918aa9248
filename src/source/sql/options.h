/* What a config says of `Source: SQL`. No string is NULL; unset ones are empty. */
#pragma once

#include "database/catalog_options.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *name;
    char *key;        /* empty for its primary key */
    char *parent_key; /* of a child; empty if its columns are named like the parent's key */
    char *columns;
    char *filter;
    char *changed_column;
    char *audit_table;
    GPtrArray *children; /* of SourceTable, which are nested in its rows */
} SourceTable;

typedef struct {
    char *database;    /* a secret */
    GPtrArray *tables; /* of SourceTable, parents first; NULL for another source */
    int64_t overlap;
    int64_t read_delay;
    bool only_changed_columns;
    Relay relay;
} SqlOptions;
