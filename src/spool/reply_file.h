/* smm.reply.txt: what a server said with the last failure. That may name any patient, so it is
 * protected as response/ is, and the log only points to it. */
#pragma once

#include "spool/folder.h"

#define REPLY_FILE_NAME "smm.reply.txt"

/* Moves the detail of a failure's reason, if it has one, to the file. Returns the rest, which is
 * fit for the log and the status. */
char *reply_file_take(const Folder *folder, const char *reason);

/* Removes the file if it was written before `cutoff`, on the real-time clock. */
void reply_file_prune(const Folder *folder, int64_t cutoff);
