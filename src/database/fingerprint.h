/* A number that differs once anybody has written a row, or its children, again. It comes from the
 * transactions that wrote them where the database tells, which costs a writer nothing; and
 * otherwise from their content. A row that is not there has 0. */
#pragma once

#include "database/catalog.h"

typedef struct {
    uint64_t row;
    uint64_t children;
    uint32_t child_tables; /* a hash of the names of those that were looked at; 0 if none was */
} Print;

/* Of the rows with these changes' keys, as they are now. */
bool fingerprints_read(Db *db, const Change *const *changes, size_t count, Print *prints,
                       GError **error);

/* The same, for changes that this transaction has just made. */
bool fingerprints_of_written(Db *db, const Change *const *changes, size_t count, Print *prints,
                             GError **error);
