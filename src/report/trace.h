/* Traces messages through the history and the queue of connections. It writes nothing, takes no
 * lock, and blocks on the disk. Texts are valid UTF-8 and never NULL, but come from outside. */
#pragma once

#include "report/period.h"

typedef enum {
    FATE_WAITING,
    FATE_ACCEPTED, /* with a warning, if there is a reason */
    FATE_REJECTED,
    FATE_UNKNOWN, /* a copy of which its folder says nothing */
} Fate;

/* "waiting", "accepted", "rejected" or "unknown". */
const char *fate_name(Fate fate);

/* A copy that a route has made. */
typedef struct {
    const char *folder; /* the path of its target, interned */
    uint64_t number;
} Handover;

/* Counted references, never changed. */
typedef struct {
    const char *connection; /* its path, interned */
    char *bookmark;         /* for trace_reopen(); NULL until it is in the history */
    int64_t time;           /* of the outcome; or while it is waiting, of its file */
    char *file;
    uint64_t ordinal;
    char *control_id;
    char *patient; /* the ordering key */
    char *destination;
    Fate fate;
    bool is_handed_over; /* it waits only for its outcome, since `time` */
    char *reason;
    unsigned tries;

    uint64_t received; /* its number, if a source or a route brought it; otherwise 0 */
    Handover *onward;
    unsigned onward_count;

    /* For trace_read(). */
    struct Whereabouts *whereabouts;
} Hit;

/* A repeat, or a message that a route drops. */
bool hit_is_kept_back(const Hit *hit);

Hit *hit_ref(Hit *hit);
void hit_unref(Hit *hit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hit, hit_unref)

typedef struct {
    const char *text; /* a whole control id, ordering key or file name; "" finds all */
    Period period;
    unsigned limit; /* 1 or more: only so many are kept */
} Query;

typedef struct {
    GPtrArray *hits; /* what waits, then the newest first */
    bool has_more;   /* than the limit */
    char *trouble;   /* the first thing that could not be read, or NULL */
} Trail;

/* `connections` are paths, and end with NULL. Never returns NULL. */
Trail *trace_search(const char *const *connections, const Query *query);
void trail_free(Trail *trail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trail, trail_free)

/* A bookmark is short, holds only digits, '-' and '.', and may come from anyone. */
Hit *trace_reopen(const char *connection, const char *bookmark, GError **error);

/* Both in UTF-8, with their own line ends, and cut off after a megabyte. */
typedef struct {
    char *message; /* or NULL, and then `no_message` says why */
    char *reply;   /* the same */
    const char *no_message;
    const char *no_reply;
    bool is_original; /* the message is as it was dropped, as it is not in sent/ */
} Transcript;

/* Never NULL. Gives only what is proven to be the hit's own. */
Transcript *trace_read(const Hit *hit);
void transcript_free(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_free)
