/* The facts of all connections under some roots, kept for those who ask again and again. It costs
 * nothing while no one asks. Any thread may call. */
#pragma once

#include "report/facts.h"

typedef struct Board Board;

Board *board_new(const char *const *roots);

/* Does not wait for a disk that hangs. */
void board_free(Board *board);

/* A new array of Facts, trouble first, none read longer than `freshness` ago. Blocks while they are
 * read, but only a few seconds for a folder that hangs: its facts then say so. A place that
 * cannot be searched, such as a missing root, is listed in the same way. */
GPtrArray *board_read(Board *board, int64_t freshness);

/* One connection, read now in the same way. NULL unless `path` is one of the board's. */
Facts *board_read_one(Board *board, const char *path);
