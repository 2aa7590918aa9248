/* Reads a SOAP 1.1 or 1.2 envelope without building a tree. Names are local, in any namespace.
 * A DTD is refused, so no entity is ever defined or fetched. */
#pragma once

#include "util/text.h"

#define ENVELOPE_MAX_DEPTH 100
#define ENVELOPE_MAX_NODES 10000 /* elements, attributes and instructions together */
#define ENVELOPE_MAX_TAG_KILOBYTES 64
#define ENVELOPE_MAX_TEXT_MEGABYTES 16 /* in UTF-8, which can be longer than the document */
#define ENVELOPE_LIMITS_IN_WORDS                                                                   \
    "nested 100 deep, 10,000 elements and attributes, 64 KB in a tag, 16 MB of text"

typedef enum {
    ENVELOPE_TEXT,
    ENVELOPE_FAULT,
    ENVELOPE_WITHOUT_TEXT,
    ENVELOPE_ABSENT, /* a web page, other XML, or no XML */
    ENVELOPE_CUT_SHORT,
    ENVELOPE_MALFORMED,
    ENVELOPE_HAS_DTD,
    ENVELOPE_TOO_COMPLEX, /* past one of the limits above */
} EnvelopeKind;

/* The spans are UTF-8, and good until the reader's next call. */
typedef struct {
    EnvelopeKind kind;
    Span text;                /* of the wanted element, or the fault's readable text */
    Span fault_name;          /* may be empty */
    Span retry;               /* the advice in a fault of IZ Gateway; may be empty */
    bool credentials_refused; /* the Body's CredentialsValid is false, as Arizona has it */
    Span fault_code;          /* with any subcodes, run together; may be empty */
    Span fault_detail;        /* all the text in it; may be empty */
} Envelope;

/* For one thread at a time. Reusing it is what makes reading fast. */
typedef struct EnvelopeReader EnvelopeReader;

EnvelopeReader *envelope_reader_new(void);
void envelope_reader_free(EnvelopeReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EnvelopeReader, envelope_reader_free)

/* Finds the Body's fault, else its first descendant named `wanted`, else the first element that
 * holds HL7. `content_type` is HTTP's header, whose charset outranks the document's; it may be "".
 * With `wanted` NULL, gives all the text of any XML but a web page, with a line end for each tag.
 */
Envelope envelope_read(EnvelopeReader *reader, Span xml, const char *content_type,
                       const char *wanted);

/* Drops the last result, and any memory that an unusual document took. */
void envelope_forget(EnvelopeReader *reader);
