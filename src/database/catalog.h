/* The tables that rows may be written to, and a row as it stands against them. */
#pragma once

#include "database/catalog_options.h"
#include "database/row.h"
#include "database/schema.h"

/* Some columns of a table. Those that find its rows come first. */
typedef struct {
    const Table *table;
    const Column *const *columns;
    size_t key_width;
    size_t width;
} Shape;

bool shape_equal(const Shape *a, const Shape *b);

/* A cell for each column of a shape. */
typedef struct {
    const Shape *shape;
    const Cell *cells;
} Values;

/* A parent's rows in one table. */
typedef struct {
    Values link; /* the parent's key, under that table's names */
    const Values *rows;
    size_t count;
} Brood;

typedef struct {
    RowOperation operation;
    int64_t version;
    TwoWay two_way;
    Values values;
    const Brood *broods;
    size_t brood_count;
} Change;

/* What is wrong with the way that they are written. `*key` names the config key at fault. */
bool catalog_check(const CatalogOptions *options, const char **key, GError **error);

typedef struct Catalog Catalog;

/* Describes each table. With no `options` it takes any table and key, for a source's own rows. Both
 * arguments must outlive it. */
Catalog *catalog_new(Db *db, const CatalogOptions *options, GError **error);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* In turn; NULL past the last. */
const Table *catalog_table_at(const Catalog *catalog, size_t index);

/* Errors are as in db.h. The change points into the row's text and the catalog, and lasts until
 * catalog_forget(). */
bool catalog_resolve(Catalog *catalog, const Row *row, Change *change, GError **error);
void catalog_forget(Catalog *catalog);
