/* Tells the world how a connection stands, through its log, notice, readings and marker. */
#pragma once

#include "config/settings.h"
#include "spool/marker.h"
#include "spool/notice.h"

/* Starts zeroed. */
typedef struct {
    Marker marker;
    unsigned notice_digest;
    int64_t noticed_at;
    int64_t unclean_start_at;

    unsigned readings_digest;
    unsigned readings_origin;
    int64_t readings_due_at;
    bool readings_overflow;
} Herald;

/* For when the folder has just been locked. */
void herald_begin(Herald *herald, const Folder *folder, Log *log);

typedef struct {
    Status status;
    bool daemon;
    bool busy; /* more news will follow soon */
    const Settings *settings;
    const char *problem;
    int64_t next_retry_at;
    ReplyTimes reply_times;
    Readings *readings;
} News;

void herald_publish(Herald *herald, const Folder *folder, Log *log, const News *news);

/* When to publish again, for readings that have changed; or 0. */
int64_t herald_due_at(const Herald *herald, Readings *readings);
