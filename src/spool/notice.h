/* .smm/notice: what only the smm that serves a folder knows, for those who look at it from outside.
 * Nothing depends on it, and it is never synced. */
#pragma once

#include "spool/folder.h"

enum {
    REPLY_TIME_BUCKETS = 12,
};

/* The upper bounds; the last is NEVER. */
extern const int64_t reply_time_bounds[REPLY_TIME_BUCKETS];

/* Since that smm started. Each exchange counts in the first bucket that it fits. */
typedef struct {
    uint64_t counts[REPLY_TIME_BUCKETS];
    int64_t sum;
} ReplyTimes;

void reply_times_add(ReplyTimes *times, int64_t duration);

/* Texts are NULL, and times 0, where there is none. Times are on the real-time clock. No text holds
 * a secret or patient data. */
typedef struct {
    char *label;
    char *url;
    char *source; /* where it listens or polls */
    char *format;
    bool inbox;
    char *problem;
    char *certificate_warning;
    bool daemon; /* written by a daemon that has not stopped cleanly since */
    int64_t next_retry_at;
    int64_t unclean_start_at; /* when it found that the daemon before it had died */
    ReplyTimes reply_times;
    unsigned
        readings_origin; /* a digest of the ends that .smm/readings is about; 0 if it is none */
} Notice;

/* Opens .smm/ without creating it, or returns -1. */
int notice_open_place(const Folder *folder);

/* False, with `notice` zeroed, if there is none. */
bool notice_read(const Folder *folder, Notice *notice);
void notice_clear(Notice *notice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notice, notice_clear)

/* Does nothing if `*digest`, which starts as 0, shows that the file says this already. */
void notice_write(const Folder *folder, const Notice *notice, unsigned *digest);
