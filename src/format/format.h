/* The format table: how a file is cut into messages, and how a rejected one is written back. */
#pragma once

#include "util/error.h"
#include "util/log.h"
#include "util/sink.h"

#include <libxml/tree.h>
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
    Span memory;           /* what is read in place of a file, if the descriptor is IN_MEMORY */
} ReadOptions;

#define IN_MEMORY (-2)

typedef struct {
    const Format *format;
    Position start; /* a reader opened here gives this message first */
    Position end;   /* and here, the one after it */

    /* The bytes to send, in `charset`. Only the beginning of an `oversize` message. */
    GString *text;
    const char *charset;  /* iconv's name, interned; NULL for UTF-8 and for pure ASCII */
    bool charset_by_mark; /* a byte order mark declared it, and must go with any copy */
    bool oversize;
    const char *text_type; /* the media type of a FILE that is known to be text, or NULL */

    /* What the `Charset` key says, for text that a rule adds: interned, and NULL for UTF-8. */
    const char *default_charset;

    /* Short labels in UTF-8, never NULL, empty where the message has none. */
    char *control_id;
    char *type;
    char *ordering_key;

    /* Why it cannot be sent, or NULL. Holds no content of the message. */
    char *fault;
    char *detail; /* more about the fault, or NULL: it may quote content, so it is never logged */

    xmlDoc *tree; /* its XML form, or NULL: see message_tree() */
} Message;

/* A message that owns `text`, with empty labels. */
Message *message_new(const Format *format, GString *text);

/* Like `message`, which has no fault, in all but its text, which it owns. */
Message *message_with_text(const Message *message, GString *text);

/* Completes the labels and the fault of a message from a reader, and may leave its tree. */
void message_examine(Message *message);

/* The same, and quicker, for one whose tree will not be asked for. */
void message_skim(Message *message);

/* Its XML form, which is made once and stays the message's. NULL, with a reason to reject it that
 * holds no content, if it has none. A tree is many times the size of its text: drop it soon. */
xmlDoc *message_tree(Message *message, GError **error);
void message_drop_tree(Message *message);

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
    const char *ending;     /* of a file's name, with its dot; may be empty */
    const char *media_type; /* without parameters */
    bool shares_files;      /* the texts of messages, end to end, read back as those messages */
    bool has_comments;      /* if not, the reasons for a rejected file go in one beside it */
    bool uses_charset;      /* a message that declares none is read as the `Charset` key says */
    bool takes_rules;       /* Custom Transformations and the RXA filter can work on it */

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

    /* For message_examine(): what costs too much to do in `next`, which also serves to count and
     * copy. May be NULL. */
    void (*examine)(Message *message);
    void (*skim)(Message *message); /* for message_skim(); NULL if `examine` makes no tree */

    xmlDoc *(*to_xml)(const Message *message, GError **error); /* for message_tree(); may be NULL */

    /* Makes a message, with its labels, of a stylesheet's result that has this root in no
     * namespace. Both may be NULL. */
    const char *xml_root;
    Message *(*from_xml)(xmlDoc *tree, GError **error);

    /* Whether `path` names a field, as MSH-9.1 does in HL7. The error is a predicate. */
    bool (*check_path)(const char *path, GError **error);

    /* Appends to `values` the text, unescaped and in UTF-8, of each field at such a path. */
    void (*read_field)(Message *message, const char *path, GPtrArray *values);
};

static inline bool format_is_text(const Format *format)
{
    return !g_str_equal(format->media_type, "application/octet-stream");
}

/* Ends with NULL; the first is the default. */
extern const Format *const formats[];

/* NULL if there is none. */
const Format *format_named(Span name);

void reader_close(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_close)
