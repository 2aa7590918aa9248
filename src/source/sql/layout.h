/* A source table and its children, with the config's names resolved by the database. */
#pragma once

#include "database/schema.h"
#include "source/sql/options.h"

/* The arrays are of Column. */
typedef struct {
    const SourceTable *options;
    Table *table;
    GPtrArray *key;        /* of a child: the columns that hold its parent's key */
    GPtrArray *columns;    /* the others that are sent */
    const Column *changed; /* or NULL */
    char *from;            /* the rows that pass its Filter, for SQL */
} Part;

typedef struct {
    Part *parts; /* the parent first */
    size_t count;
} Layout;

/* Clear it even if this fails. */
bool layout_read(Layout *layout, Db *db, const SourceTable *options, GError **error) MUST_CHECK;
void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

/* Of Column; empty if it has none. */
GPtrArray *primary_key_of(const Table *table);
