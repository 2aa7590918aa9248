/* Reading a job's backup, and comparing a request with it. */
#pragma once

#include "spool/spool.h"

/* Sets `*fd` to -1, without failing, if someone removed the backup or changed its size. */
bool backup_open(const Spool *spool, const Job *job, int *fd, GError **error) MUST_CHECK;

typedef enum {
    LIKENESS_SAME,
    LIKENESS_EXTENDED, /* the backup, and then more */
    LIKENESS_DIFFERENT,
    LIKENESS_NO_BACKUP,
} Likeness;

bool backup_compare(const Spool *spool, const Job *job, int request, Likeness *likeness,
                    GError **error) MUST_CHECK;

/* Moves a zeroed `sequel` past the messages of a longer file that the job's backup has whole. */
bool backup_find_sequel(const Spool *spool, const Job *job, int extended,
                        const ReadOptions *options, Progress *sequel, GError **error) MUST_CHECK;

/* A job's messages, read from its backup. */
typedef struct {
    int fd;
    Reader *reader;
} BackupReader;

/* Starts at the first message that is not filed. Leaves `reader` NULL if the backup is lost.
 * `options` is copied, and given the job's name. */
bool backup_reader_open(BackupReader *reader, const Spool *spool, const Job *job,
                        ReadOptions options, GError **error) MUST_CHECK;
bool backup_reader_next(BackupReader *reader, Message **message, GError **error) MUST_CHECK;
void backup_reader_close(BackupReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BackupReader, backup_reader_close)
