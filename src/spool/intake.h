/* Making jobs of files: states 2 to 4. */
#pragma once

#include "spool/spool.h"
#include "tray/tray.h"

/* A request that is open to be read. */
typedef struct {
    const char *name;
    int fd;
    Stamp stamp;
} Request;

typedef enum {
    COPY_MADE,
    COPY_OUTDATED,   /* the request changed meanwhile */
    COPY_UNREADABLE, /* the request's fault; `error` is set */
    COPY_NO_ROOM,    /* `error` is set */
    COPY_FAILED,     /* the disk's fault; `error` is set */
} CopyResult;

/* Copies a request, and adds its job to `batch`. */
CopyResult intake_copy(Spool *spool, const Request *request, const Format *format,
                       const ReadOptions *options, GPtrArray *batch, GError **error);

/* Stages what was received to become a request with a name in sequence, and adds its job. */
bool intake_receive(Spool *spool, const Batch *received, GPtrArray *batch, GError **error)
    MUST_CHECK;

/* Makes the jobs durable, together, and lets them be sent. `received` is as for ledger_admit(). */
bool intake_commit(Spool *spool, GPtrArray *batch, uint64_t received, GError **error) MUST_CHECK;

/* The renames of state 4, for whichever of a taken job's files is still staged. */
bool intake_place(Spool *spool, Job *job, bool offered, GError **error) MUST_CHECK;

/* Copies a lost backup again, or drops the job if the request cannot give it. */
bool intake_restore(Spool *spool, const Job *job, GError **error) MUST_CHECK;
