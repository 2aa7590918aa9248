/* One visit to an IMAP mailbox. libcurl connects, secures the line and logs in. The commands are
 * our own, since its fetch marks a mail as read, and its custom requests mangle literals. */
#pragma once

#include "source/source.h"
#include "transport/line.h"

/* Starts as {0}, and must not move once it is open. */
typedef struct {
    Line line;
    Destination server;
    GString *input;
    size_t used;     /* of `input` */
    size_t most;     /* bytes in a mail */
    unsigned tag;    /* of the last command */
    bool is_refused; /* the last command was, and waiting is not said to help */

    /* As the mailbox was when it was opened. */
    uint32_t validity; /* UIDs mean something only together with this */
    uint32_t next_uid; /* 0 if the server does not tell */
    uint32_t count;

    /* After a call that returns false. */
    Outcome failure;
    Step failed_step;
} Imap;

/* Checks Source URL, the login and the TLS files, as Source.check does. */
bool imap_check(const SourceOptions *options, const char **key, GError **error);

/* The server, the user and the mailbox, however the URL reaches them. */
char *imap_identify(const SourceOptions *options);

/* `cancelled` may be NULL. Close it whatever the result. */
bool imap_open(Imap *imap, const SourceOptions *options, const atomic_bool *cancelled);
void imap_close(Imap *imap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Imap, imap_close)

typedef struct {
    uint32_t uid;
    uint32_t size;
} ImapEntry;

/* Appends an entry for each mail past the UID `after` that lacks `keyword`, in order. */
bool imap_list(Imap *imap, uint32_t after, const char *keyword, GArray *entries);

/* Leaves the mail's flags alone. `*mail` is NULL if the server has it no more, or will not give it;
 * of one over `most`, it holds one byte more than that. */
bool imap_fetch(Imap *imap, uint32_t uid, size_t most, GByteArray **mail);

/* Adds a flag to a range of mails. A mailbox that takes none is no failure: see `is_refused`. */
bool imap_flag(Imap *imap, uint32_t first, uint32_t last, const char *flag);
