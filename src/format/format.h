/* The format table: how a file is cut into messages, and how a rejected one is written back. */
#pragma once

#include "util/error.h"
#include "util/log.h"
#include "util/sink.h"

#include <stdint.h>

typedef struct Format Format;

/* A place between two messages of a file. 0 is the start; only the format knows any other value.
 * Positions are stored in the journal, so a format may never change what they mean. */
typedef uint64_t Position;

typedef struct {
    const char *charset; /* iconv's name for the `Charset` key */
    size_t max_message_size;
    const char *file_name; /* for the log */
    Log *log;              /* for oddities that stop nothing; may be NULL */
} ReadOptions;

typedef struct {
    const Format *format;
    Position start; /* a reader opened here gives this message first */
    Position end;   /* and here, the one after it */

    /* The bytes to send, in `charset`. Only the beginning of an `oversize` message. */
    GString *text;
    const char *charset;  /* iconv's name, interned; NULL for UTF-8 and for pure ASCII */
    bool charset_by_mark; /* a byte order mark declared it, and must go with any copy */
    bool oversize;

    /* What the `Charset` key says, for text that a rule adds: interned, and NULL for UTF-8. */
    const char *default_charset;

    /* Short labels in UTF-8, never NULL, empty where the message has none. */
    char *control_id;
    char *type;
    char *ordering_key;

    /* Why it cannot be sent, or NULL. Holds no content of the message. */
    char *fault;
} Message;

/* A message that owns `text`, with empty labels. */
Message *message_new(const Format *format, GString *text);

/* Like `message`, which has no fault, in all but its text, which it owns. */
Message *message_with_text(const Message *message, GString *text);

void message_free(Message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, message_free)

/* Each format's reader starts with this. */
typedef struct {
    const Format *format;
} Reader;

/* What a quick look at a file says about its readiness. */
typedef enum {
    SURVEY_PLAIN,      /* has a message, and no envelope to show that it is whole */
    SURVEY_COMPLETE,   /* has a message, in an envelope that is closed */
    SURVEY_INCOMPLETE, /* its envelope is still open */
    SURVEY_NO_MESSAGE,
    SURVEY_UNREADABLE,
} Survey;

typedef struct {
    const Message *message;
    int source; /* the file it was read from, to copy the whole of an oversize message */
    const char *reason;
    Span reply;
} Rejection;

/* Files are read with pread and never closed, so a descriptor can be shared. */
struct Format {
    const char *name;

    /* For the last three results, `why` says in words for staff why the file is held. */
    Survey (*survey)(int fd, const ReadOptions *options, GError **why);

    /* The reader keeps a copy of `options`, whose strings must outlive it. */
    Reader *(*open)(int fd, Position from, const ReadOptions *options);

    /* Sets `*message` to the next one, or to NULL at the end. Fails only if the disk does. */
    bool (*next)(Reader *reader, Message **message, GError **error);
    void (*close)(Reader *reader);

    /* Streams the whole text of the message at `start`, whatever its size. */
    bool (*copy)(int fd, Position start, Sink out, GError **error);

    /* Appends to a rejected file, which read again must give the same messages. */
    bool (*write_rejected)(const Rejection *rejection, Sink out, GError **error);

    /* Appends where the byte at `offset` of a message's text stands, such as "PID-5", and none of
     * the content. */
    void (*name_place)(Span text, size_t offset, GString *out);
};

/* Ends with NULL; the first is the default. */
extern const Format *const formats[];

void reader_close(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_close)
