/* Writes a batch of rows to a database, and finds out which of them it refuses. */
#pragma once

#include "database/catalog.h"

typedef struct RowWriter RowWriter;

/* Connects, and describes the tables. Errors are as in db.h. The options' strings, and `tables`,
 * must outlive it. */
RowWriter *row_writer_open(const DbOptions *options, const CatalogOptions *tables, GError **error);
void row_writer_close(RowWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowWriter, row_writer_close)

/* Enters the tables in smm_versions ahead of any row, so that a source that reads them records its
 * own changes from the start. */
bool row_writer_announce(RowWriter *writer, GError **error);

typedef struct {
    Span line;
    Outcome *outcome;
} RowTask;

/* Accepts or rejects each task that has no verdict yet. If it fails, some are left without, and the
 * writer is of no more use. */
bool row_writer_write(RowWriter *writer, const RowTask *tasks, size_t count, GError **error);
