/* The lines of an HL7 file: what each one is, and which of them make up a message. */
#pragma once

#include "format/input.h"

typedef enum {
    LINE_END_OF_FILE,
    LINE_BLANK,
    LINE_COMMENT,
    LINE_MSH,
    LINE_FHS,
    LINE_BHS,
    LINE_BTS,
    LINE_FTS,
    LINE_SEGMENT,
    LINE_TEXT, /* a title, or in a message the rest of a field */
} LineKind;

typedef struct {
    LineKind kind;
    Cursor start; /* after any byte order mark */
    Cursor text;  /* and after spaces, frame bytes and the like */
} Line;

/* Stricter than hl7_is_header(), so as to pass over prose such as "FHS: 140": an unusual separator
 * needs encoding characters behind it. */
bool hl7_starts_header_line(Span head);

/* The first line from `at`, which lies outside any message, that is neither blank nor a comment. */
Line hl7_next_line(Input *input, Cursor at);

/* The same, from the end of the line that `inside` lies in. */
Line hl7_line_after(Input *input, Cursor inside);

/* The first INPUT_MAX_PEEK units of a line at most. */
Span hl7_line_head(Input *input, Cursor text);

/* Segments with no MSH above them count as a message, so that they can be rejected as one. */
static inline bool hl7_line_starts_message(Line line)
{
    return line.kind == LINE_MSH || line.kind == LINE_SEGMENT;
}

/* Streams the message that starts with `first`, each segment ending in CR. Returns the place after
 * its last byte, which stays the same whatever is appended, unless that continues the message. */
Cursor hl7_copy_message(Input *input, Line first, Sink out);
