/* Quick hashes of rows, which are stored, and so must never change. */
#pragma once

#include "database/row.h"

uint64_t hash_cell(uint64_t seed, NamedCell cell);
uint64_t hash_tuple(uint64_t seed, Tuple tuple);
uint64_t hash_children(uint64_t seed, const Children *children);

/* Of its columns and children. */
uint64_t hash_content(const Row *row);
