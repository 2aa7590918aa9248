/* All that a source sees of its folder. The door cuts what arrives into messages, knows a repeat,
 * has it synced together with what others bring, and waits for the destination if it must. */
#pragma once

#include "source/source.h"
#include "tray/tray.h"

const SourceOptions *door_options(const Door *door);

/* How the folder reads its files. */
ReadOptions door_reading(const Door *door);

/* Any thread may write. Bounded, but do not let one sender fill it. */
Log *door_log(const Door *door);

/* False while senders must wait: too much is waiting, the disk is nearly full or failing, or it is
 * within Blocked Times. Cheap; any thread may ask. */
bool door_is_open(const Door *door);

/* Set when the source must stop, for good. It suits SessionOptions.cancelled. */
const atomic_bool *door_is_closing(const Door *door);

/* What a sender brought: one message or several, in the folder's format. */
typedef struct {
    const char *sender; /* its user id, certificate's subject or address, without a port */
    Span token;         /* the sender's own id for it, such as Idempotency-Key; may be empty */
    Span content;
    const char *name; /* of the file, if the sender gave one; any text is safe; may be NULL */

    /* What the source will answer once it is stored, for a repeat to get again; may be empty. */
    Span answer;

    /* For door_store() only. With a lasting id, it is stored exactly once. An outcome that goes
     * home is a Debt, with that id and `answer`. */
    Span lasting_id;
    bool outcome_goes_home;
    GString *given;     /* if not NULL, it is taken over in place of a copy of `content` */
    bool *found_repeat; /* is set if it was stored before; may be NULL */
    bool is_retry; /* of what was rejected before: a second rejection shows only in the history */

    bool is_unusable; /* it becomes a held file, whatever it holds; the source logs why */
} Consignment;

typedef enum {
    WELCOME_STORED,   /* it is on disk, now or from before: give `answer` */
    WELCOME_ANSWERED, /* with `Reply: destination`: `outcome` is accepted or rejected */
    WELCOME_REFUSED,  /* its own fault, such as holding no message; nothing is stored */
    WELCOME_TOO_LARGE,
    WELCOME_NOT_NOW,   /* nothing is stored; the sender should try later */
    WELCOME_NO_ANSWER, /* with `Reply: destination`: stored, but not answered within Timeout */
} WelcomeKind;

/* Good only during the call that gives it. */
typedef struct {
    WelcomeKind kind;
    bool is_repeat;
    Span answer;
    const Outcome *outcome; /* its `response` is the destination's reply, or NULL if it gave none */
    const char *cause;      /* for the last four: a sentence with no content and no secret */
} Welcome;

typedef void (*WelcomeHandler)(void *data, const Welcome *welcome);

/* For a listener, on the loop. `handler` is called exactly once, on the loop, and never before this
 * returns. Until then `content` must stay as it is; the rest is copied. Consignments are stored in
 * the order of these calls. */
void door_receive(Door *door, const Consignment *consignment, WelcomeHandler handler, void *data);

/* For a listener, on the loop: has `task` run on a thread that may block and call what follows,
 * and then `done` on the loop. Tasks run one at a time, in order. `task` is left out if the door is
 * closing or no thread can be had. */
void door_run(Door *door, void (*task)(void *data), void (*done)(void *data), void *data);

/* The rest is for pollers and such tasks. */

/* Blocks until the consignments and bookmarks are on disk, all or none. Nobody can be
 * told of a fault here, so a faulty message is stored too, to be rejected with its reason. One with
 * no message at all becomes a held file. */
bool door_store(Door *door, const Consignment *consignments, size_t count,
                const Bookmark *bookmarks, size_t bookmark_count, GError **error) MUST_CHECK;

/* Replaces `value`, which is left empty if the key is unknown. */
bool door_read_bookmark(Door *door, Span key, GString *value, GError **error) MUST_CHECK;

/* For the tray's other calls, such as tray_settle_debts(). */
Tray *door_tray(const Door *door);

/* As tray_read_debts(), through the last outcome that is filed. */
GArray *door_read_debts(Door *door, const char *sender, uint64_t after, GError **error);

/* Whether all that was stored has its outcome, or was withdrawn. Does not block. */
bool door_is_drained(const Door *door);

/* For a poller's poll(2): readable once outcomes were filed, or the door has opened, shut or begun
 * to close. Read its 8 bytes before you look. -1 if there is no descriptor to be had. */
int door_signal(Door *door);

/* For a poller that stays: says that the failure of its last run is over. */
void door_note_success(Door *door);

/* `Max Waiting`, which one consignment should not exceed; 0 for no limit. */
uint64_t door_max_waiting(const Door *door);

/* For a poller that returns with more to fetch: has it called again once the door is open. */
void door_poll_again(Door *door);

/* With `run --once`, a poller must return when there is nothing more to fetch. */
bool door_is_for_one_run(const Door *door);

Readings *door_readings(const Door *door);
