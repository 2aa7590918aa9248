/* The shelf of a connection: the files inside its folder, and no others. */
#pragma once

#include "transform/sandbox.h"

/* Each file that is read is kept, and listed in `inputs`. */
Shelf *folder_shelf_new(const char *folder, GPtrArray *inputs);
void folder_shelf_free(Shelf *shelf);

/* Lets go of what has been kept so far. */
void folder_shelf_forget(Shelf *shelf);

/* From now on any thread may read, and a file that was not kept is read afresh each time. */
void folder_shelf_seal(Shelf *shelf);
