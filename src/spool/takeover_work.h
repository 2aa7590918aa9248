/* The work files that the Java left of one request. */
#pragma once

#include "spool/spool.h"

typedef struct {
    const char *name; /* the request's; borrowed */
    int parent;
    int folder;         /* -1 if the Java never had this request */
    GPtrArray *numbers; /* the files' names, in the order in which the Java sends them */
} Work;

/* The names in a folder, in byte order; NULL with errno set on failure. */
GPtrArray *takeover_list(int folder);

/* Call work_close() even if this fails. */
bool work_open(Work *work, const Spool *spool, const char *name, GError **error) MUST_CHECK;
void work_close(Work *work);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_close)

/* Reads a work file. `facility` gets the line that the RXA filter put first, or becomes empty. */
bool work_read(const Work *work, unsigned index, GString *facility, GString *text, GError **error)
    MUST_CHECK;

/* Both remove the work for good. The second shows it first, once, as a rejected file. */
bool work_discard(Work *work, Spool *spool, GError **error) MUST_CHECK;
bool work_set_aside(Work *work, Spool *spool, GError **error) MUST_CHECK;
