/* request/.work: a file for each unsent message, for people and scripts to count. Nothing reads it,
 * so trouble here is logged and stops nothing. */
#pragma once

#include "spool/backup.h"

/* Starts zeroed. */
typedef struct {
    bool is_open;
    bool is_absent;
    int folder;
    bool counted;   /* the folder was found to hold `files` */
    uint64_t files; /* that should be there */
    int64_t shunned_until;

    /* The job being shown. */
    Job *job;
    BackupReader reader;
    bool streams;     /* what that calls oversize is only too large to hold */
    uint64_t ordinal; /* the last one dealt with */

    /* The clerk runs ahead of its checkpoints. */
    FileId last_filed_file;
    uint64_t last_filed_ordinal;
} View;

/* Adds files until the time `until`. Returns whether the view is complete. */
bool view_build(View *view, Spool *spool, const ReadOptions *options, int64_t until);

/* Has the next view_build() count the files, and start again if someone has been at them. */
void view_doubt(View *view);

/* For a message that has been filed, and for one that was answered but must wait to be. */
void view_pass(View *view, Spool *spool, const Job *job, uint64_t ordinal);
void view_remove(View *view, Spool *spool, const Job *job, uint64_t ordinal);

/* Removes the folder if it is empty, or if no job is waiting. */
void view_tidy(View *view, Spool *spool);

/* Tidies, and lets go of all descriptors. */
void view_close(View *view, Spool *spool);
