/* A folder's tray: where all that sources and routes bring is put first, at the cost of one sync,
 * until whoever serves the folder makes requests of it. Each message gets a number there, and the
 * numbers only grow. The tray also keeps what must change together with that: receipts, by which
 * it knows a repeat, and bookmarks. Any thread of any process may call, and waits for the disk. */
#pragma once

#include "format/outcome.h"
#include "tray/bundle.h"
#include "util/waker.h"

typedef struct Tray Tray;

/* For the folder at this real path. Holding does not touch the disk; the last release may. */
Tray *tray_hold(const char *folder);
void tray_release(Tray *tray);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tray, tray_release)

/* For those who bring messages. */

typedef enum {
    WANT_NOTHING,
    WANT_OUTCOME,      /* to be had from tray_read_outcome() for as long as the receipt is kept */
    WANT_OUTCOME_HOME, /* and the receipt is kept until tray_settle_debts() */
} Want;

typedef struct {
    Bundle bundle;
    bool is_screened; /* its source has applied Duplicate Window */
    bool is_lent;     /* its source may take it back */
    bool is_retry;    /* it is in a rejected file already, and goes into no other */

    /* One with the id and sender of a receipt is a repeat, and is not stored. There is a receipt if
     * there is an id or a want. It is kept for `keep_for`; if that is NEVER, until the sender has
     * 100,000 newer ones. */
    const char *sender;
    Span id;
    int64_t keep_for;
    Span answer;
    Want want;

    /* Results. */
    uint64_t number; /* of its first message */
    bool is_repeat;
    GString *first_answer; /* of a repeat; may be NULL */
} Offer;

void offer_clear(Offer *offer);

/* Something that is remembered with what is stored, such as how far a source has read. */
typedef struct {
    Span key;
    Span value;       /* empty to forget the key */
    int64_t keep_for; /* 0 for ever */
} Bookmark;

/* Good only during the call, which must not use the tray. Returns whether to go on. */
typedef bool (*BookmarkVisitor)(void *data, Span key, Span value);

typedef struct {
    Offer *offers;
    size_t count;
    const Bookmark *bookmarks;
    size_t bookmark_count;
} Deposit;

/* All or none. */
bool tray_store(Tray *tray, Deposit deposit, GError **error) MUST_CHECK;

/* Replaces `value`, which is left empty if the key is unknown. */
bool tray_read_bookmark(Tray *tray, Span key, GString *value, GError **error) MUST_CHECK;

/* Shows those whose keys start with `prefix` and sort after `after`, in byte order. */
bool tray_visit_bookmarks(Tray *tray, Span prefix, Span after, BookmarkVisitor visit, void *data,
                          GError **error) MUST_CHECK;

/* Leaves the verdict VERDICT_NONE unless all the messages of that offer have theirs. Together they
 * are rejected if any is, and their replies are joined. */
bool tray_read_outcome(Tray *tray, uint64_t number, Outcome *outcome, GError **error) MUST_CHECK;

/* An outcome that is to go home. It is "try later" if there never will be one, as the message was
 * withdrawn or its files were removed: the sender must bring it again. */
typedef struct {
    uint64_t number;
    GString *id;     /* may be NULL */
    GString *answer; /* the offer's, such as where to reply; may be NULL */
    Outcome outcome;
    GArray *rejected; /* of uint64_t: which of its messages, counted from 0; NULL if none */
} Debt;

/* The oldest few megabytes of what is owed to a sender, of Debt, between the numbers `after`
 * (exclusive) and `through`. All outcomes up to that must have been added. NULL on failure. */
GArray *tray_read_debts(Tray *tray, const char *sender, uint64_t after, uint64_t through,
                        GError **error);

/* Once the sender has them safe. A repeat still gets its outcome again, for up to 30 days. */
bool tray_settle_debts(Tray *tray, const char *sender, const uint64_t *numbers, size_t count,
                       GError **error) MUST_CHECK;

/* Replaces `answer` with that of the sender's oldest offer whose debt is not settled, if any. */
bool tray_read_oldest_owed(Tray *tray, const char *sender, GString *answer, GError **error)
    MUST_CHECK;

/* Whether an outcome for this id is owed, or will be. */
bool tray_owes(Tray *tray, const char *sender, Span id, bool *owes, GError **error) MUST_CHECK;

/* For whoever serves the folder. */

/* The keeper is woken when there is something to take, and must not use the tray then. Give a
 * zeroed one to stop keeping it. */
void tray_set_keeper(Tray *tray, Waker keeper);

/* Sees whether another process has brought something or, with `thorough`, ever did. */
void tray_look(Tray *tray, int folder, bool thorough);
bool tray_has_news(Tray *tray);

/* The makings of one request. */
typedef struct {
    Bundle bundle;
    uint64_t number; /* of its first message */
    bool is_screened;
    bool is_lent;
    bool is_retry;
    bool is_awaited; /* outcomes are wanted */
} Batch;

/* Adds to `batches` a few megabytes of what follows the message numbered `*taken`, and moves that
 * on. */
bool tray_take(Tray *tray, uint64_t *taken, GArray *batches, bool *left_some, GError **error)
    MUST_CHECK;

/* Once the requests are durable. */
bool tray_discard(Tray *tray, uint64_t taken, GError **error) MUST_CHECK;

typedef struct {
    uint64_t number;
    Outcome outcome;
} NumberedOutcome;

/* Durably. "Try later" stands for a message that was withdrawn. A second outcome for one number is
 * ignored. */
bool tray_add_outcomes(Tray *tray, const GArray *outcomes, GError **error) MUST_CHECK;

/* The number of the last message that is known to be stored. Does not touch the disk. */
uint64_t tray_last_number(Tray *tray);

/* Closes the files if they have not been used for a while. */
void tray_rest(Tray *tray);

/* The real paths of the folders in which this process has left something that it did not take,
 * since the last call. */
GPtrArray *trays_left_unattended(void);
