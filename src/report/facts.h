/* How a connection stands, read from its files. Status, the web page, metrics and alerts all show
 * this. It writes nothing, takes no lock, and works with or without a daemon. */
#pragma once

#include "format/format.h"
#include "report/panel.h"
#include "spool/marker.h"
#include "spool/notice.h"

typedef enum {
    HEALTH_WELL,
    HEALTH_NEEDS_A_LOOK, /* retrying, held or rejected files, low disk, a certificate near its end
                          */
    HEALTH_BROKEN,       /* a set-up problem, a daemon that died, a folder that cannot be read */
} Health;

typedef struct {
    char *name;
    char *reason;
    int64_t since; /* its last change */
} HeldFact;

/* Counted references, never changed. Times are on the real-time clock, and 0 where there is none.
 * Texts are valid UTF-8, but for `path` and file names. */
typedef struct {
    char *path;
    char *label;
    char *url;
    char *source; /* where it listens or polls, in words; or NULL */
    const Format *format;
    bool is_inbox;
    int64_t read_at;

    Health health;
    Status status;
    const char *status_name; /* "waiting", "sending", "problem", "setup-problem" and so on */
    char *problem;           /* one sentence, with no secret or patient data; or NULL */
    bool served;             /* a process holds its lock */
    bool daemon_alive;
    bool daemon_died;
    bool paused;
    bool hangs; /* so would whoever touches the folder */

    uint64_t waiting; /* messages, also of requests that are not taken in yet */
    uint64_t waiting_files;
    int64_t oldest_waiting_at;
    uint64_t inbox_files; /* which wait for another program, and are neither waiting nor held */
    int64_t oldest_in_inbox_at;
    uint64_t accepted; /* ever */
    uint64_t rejected;
    int64_t last_success_at;
    int64_t next_retry_at;
    int64_t unclean_start_at;

    GArray *held;              /* of HeldFact, by name */
    GPtrArray *rejected_files; /* their names in request/, in order */
    uint64_t free_bytes;
    uint64_t disk_bytes;
    bool low_disk;
    char *certificate_warning; /* or NULL */
    ReplyTimes reply_times;
    GArray *panels; /* of Panel; or NULL */
} Facts;

/* Blocks on the disk; never NULL. `earlier`, which may be NULL, spares counting files again. */
Facts *facts_read(const char *path, const Facts *earlier);

/* For a folder of which only this is known. Touches no disk. */
Facts *facts_unreadable(const char *path, const char *problem);
Facts *facts_ref(Facts *facts);
void facts_unref(Facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_unref)

/* For g_ptr_array_sort(): trouble first, then by path. */
int facts_compare(const void *a, const void *b);

/* {"connections": [...]}, as `smm status --json` prints it. */
void facts_append_json(GString *out, const GPtrArray *all);
