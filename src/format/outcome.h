/* What came of sending a message. */
#pragma once

#include "util/text.h"

#include <stdint.h>

/* These numbers are stored in the journal. */
typedef enum {
    VERDICT_NONE = 0,          /* not tried */
    VERDICT_ACCEPTED = 1,      /* done */
    VERDICT_REJECTED = 2,      /* the message is at fault: set it aside and carry on */
    VERDICT_TRY_LATER = 3,     /* a transmission problem */
    VERDICT_SETUP_PROBLEM = 4, /* try later, and a person must look */
    VERDICT_PENDING = 5,       /* handed over; the real outcome will come by id */
} Verdict;

typedef struct {
    Verdict verdict;
    bool transmitted; /* the message went out, so it belongs in sent/ */
    bool suspect;     /* a failure that this one message may have caused */
    int64_t retry_after;

    /* For a rejection or an acceptance with warnings, the registry's words: these go to the history
     * and the rejected file. For a failure, a sentence for the log, naming the cause and the next
     * step, with no secret and no content of a message. May be NULL if accepted. */
    char *reason;

    GString *response; /* for response/, or NULL */
    GString *update;   /* for update/, or NULL */

    /* The folders that now have it, or NULL: for each, a line with the number that it has there, a
     * space, and the folder as the config names it. */
    GString *onward;
} Outcome;

/* In one of smm's own reasons, what follows this may quote the message. Histories hold it. */
#define BEFORE_DETAIL " -- "

/* The rest of such a reason, which is fit for a log. */
char *reason_without_detail(const char *reason);

/* Starts the reason of an accepted message that smm kept back on purpose. That is no warning. */
#define NOT_SENT "not sent: "

/* Sets the verdict and replaces the reason. */
void outcome_set(Outcome *outcome, Verdict verdict, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Shows `visit` each line of `onward`, which may be NULL. */
typedef void OnwardVisitor(void *data, const char *folder, uint64_t number);
void onward_visit(const GString *onward, OnwardVisitor *visit, void *data);

/* Adds a final outcome to `whole`, which starts zeroed, and is rejected if any part is. */
void outcome_join(Outcome *whole, const Outcome *part);
void outcome_clear(Outcome *outcome);
