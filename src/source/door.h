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

/* What a sender brought: one message or several, in the folder's format. It is copied. */
typedef struct {
    const char *sender; /* its user id, certificate's subject or address, without a port */
    Span token;         /* the sender's own id for it, such as Idempotency-Key; may be empty */
    Span content;
    const char *name; /* of the file, if the sender gave one; any text is safe; may be NULL */

    /* What the source will answer once it is stored, for a repeat to get again; may be empty. */
    Span answer;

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
 * returns. Consignments are stored in the order of these calls. */
void door_receive(Door *door, const Consignment *consignment, WelcomeHandler handler, void *data);

/* For a poller. Blocks until the consignments and bookmarks are on disk, all or none. Nobody can be
 * told of a fault here, so a faulty message is stored too, to be rejected with its reason. One with
 * no message at all becomes a held file. */
bool door_store(Door *door, const Consignment *consignments, size_t count,
                const Bookmark *bookmarks, size_t bookmark_count, GError **error) MUST_CHECK;

/* Replaces `value`, which is left empty if the key is unknown. */
bool door_read_bookmark(Door *door, Span key, GString *value, GError **error) MUST_CHECK;
