/* The one empty file whose name is the connection's status. */
#pragma once

#include "spool/folder.h"

typedef enum {
    STATUS_UNMARKED,
    STATUS_STARTING,
    STATUS_LOOKING,
    STATUS_PREPARING,
    STATUS_SENDING,
    STATUS_WAITING,
    STATUS_DISABLED,
    STATUS_STOPPED,
    STATUS_PROBLEM,
    STATUS_SETUP_PROBLEM,
    STATUS_COUNT,
} Status;

const char *marker_name(Status status);

/* How the marker's name ends, such as "waiting" or "setup-problem"; "new" if there is none. */
const char *status_name(Status status);

/* Starts zeroed. */
typedef struct {
    Status status;
    int64_t confirmed_at;
} Marker;

/* Call often: this touches the disk only if the status is new or its time is due to be refreshed.
 * If it fails, the next call tries again. */
void marker_show(Marker *marker, const Folder *folder, Status status);
