/* A row's key as a word of ASCII, for bookmarks: for each cell a letter for its kind and then its
 * bytes, escaped as in a URL, with commas between. */
#pragma once

#include "database/row.h"

char *key_write(Tuple key, Arena *arena);
char *key_of_cell(Cell cell, Arena *arena);

/* Staff can write to the tray, so a cell that is not what its letter says becomes NULL. */
void key_read(const char *key, Cell *cells, size_t count, Arena *arena);

bool key_has_null(Tuple key);
