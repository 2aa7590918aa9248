/* .smm/readings: the last Readings of a folder's source and transport, for those who look at it
 * from outside. Nothing depends on it, and it is never synced. */
#pragma once

#include "spool/folder.h"
#include "util/readings.h"

enum {
    READINGS_FILE_LIMIT = 128 * 1024, /* in bytes: room for about 2,000 */
};

/* Does nothing if `*digest`, which starts as 0, shows that the file says this already. Returns how
 * many of `list` there is no room for. */
unsigned readings_file_write(const Folder *folder, const GArray *list, unsigned *digest);
void readings_file_remove(const Folder *folder);

/* Of Reading; empty if the file is missing or damaged. Strings are interned, topics and names are
 * words of [a-z0-9_], subjects are printable UTF-8, and no value is negative. */
GArray *readings_file_read(const Folder *folder);
