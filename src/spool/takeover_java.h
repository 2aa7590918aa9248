/* How the Java read a request, which is what gives its work files and backups their meaning. */
#pragma once

#include "spool/backup.h"

/* The ids of the RXA filter, interned, or one empty id without it. smm's own settings will not do:
 * they forget the letter case, and know keys that the Java passed over. NULL with errno set on
 * failure. */
GPtrArray *java_read_facilities(const Folder *folder);

/* Appends the facility of each work file that the Java made of this message, in order. */
void java_list_recipients(const Message *message, const GPtrArray *facilities,
                          GPtrArray *recipients);

/* Whether the Java saw a message start here. It did not behind a byte order mark, or in mid-line.
 * False too if the file cannot be read. */
bool java_saw_start(int fd, const Message *message);

/* Whether a dose names the facility in another letter case, and so went to nobody. */
bool java_overlooked_a_dose(const Message *message, const char *facility);

typedef struct {
    Likeness likeness;
    bool adds_messages; /* what extends the request leaves the backup's last message as it was */
} Comparison;

/* Compares a request with the Java's backup of it, which has other line ends and may have lost the
 * characters outside ASCII. False with errno set if either cannot be read. */
bool java_compare_backup(int backup, int request, Comparison *result) MUST_CHECK;
