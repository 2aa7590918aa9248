/* The source table: how messages come to a folder, other than as files that people drop. A source
 * either listens, on the listeners' loop, or polls, on a thread of its own. */
#pragma once

#include "listen/access.h"
#include "source/sql/options.h"
#include "transport/transport.h"

typedef struct Source Source;
typedef struct Door Door;

/* What a config says of its source. No string is NULL; unset ones are empty. */
typedef struct {
    const Source *source; /* NULL if there is none */
    const Format *format;
    size_t max_message_size;

    /* For one that listens. `Source User Id` and `Source Password` are in here for all. */
    Access access;
    bool reply_from_destination;

    /* For one that polls. `line` is the first block, for its CA File, Proxy, Timeout and client
     * certificate. */
    char *url;
    const Destination *line;
    bool has_schedule; /* the config has that key */

    SqlOptions sql;

    /* For one that lends. */
    char *queue;
    unsigned partitions; /* 0 for those of `line` */
    unsigned concurrency;
} SourceOptions;

struct Source {
    const char *name;         /* the value of `Source` */
    const char *default_time; /* as `Schedule` would give it; NULL if it cannot poll */
    const char *const *keys;  /* see OWN_KEYS; may be NULL */

    /* Defaults, each of which may be NULL or 0: for `Format`, `Ordering Key` and `Max Waiting`. */
    const Format *format;
    char *(*ordering_key)(Span message);
    uint64_t max_waiting;

    /* What it stores is only lent: others will be given it if this folder cannot send it soon. The
     * door then shuts whenever the folder is not sending, and each time that `poll` returns. What
     * has not been sent is withdrawn before it opens again, also after a restart. */
    bool lends;
    bool gives_lasting_ids; /* so the door does not apply Duplicate Window */

    /* Says what is wrong with the settings, without using the network. `*key` names the config
     * key at fault. */
    bool (*check)(const SourceOptions *options, const char **key, GError **error);

    /* Used if the config has `Listen`; NULL if it cannot listen. All three run on the loop. `open`
     * returns what the others are given, or NULL with a sentence for the log. `resume` says that
     * door_is_open() may have become true. When `close` is called, every consignment has had its
     * answer; afterwards, nothing may use the door. */
    void *(*open)(Door *door, GError **error);
    void (*resume)(void *listener);
    void (*close)(void *listener);
    void (*hear)(void *listener); /* on the loop: there may be new debts; may be NULL */

    /* Fetches what there is with door_store(), blocking as it likes, but returning within a second
     * of door_is_closing(). If it fails, it sets `failure` to "try later" or a set-up problem, and
     * is called again on the retry schedule. */
    void (*poll)(Door *door, Outcome *failure);

    /* For one that polls; may be NULL. Brings its readings up to date between runs, without the
     * network. `next_run` is on the real-time clock. */
    void (*take_stock)(Door *door, int64_t next_run);

    /* For one that polls: goes as far as it can without taking a message. */
    Contact (*contact)(const SourceOptions *options);

    char *(*place)(const SourceOptions *options);                  /* as Transport.place */
    char *(*resend)(const SourceOptions *options, GError **error); /* as Transport.resend */
};

/* The rows of the table in turn; NULL past the last. */
const Source *source_at(size_t index);
const char *source_name_at(size_t index);
