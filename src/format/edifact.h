/* Finds the segments of EDIFACT (ISO 9735) in a file or a text. A line break means nothing wherever
 * it stands, unless UNA makes it the terminator; nor do blanks between segments. */
#pragma once

#include "format/input.h"
#include "format/notation.h"

#define UNA_LENGTH 6

/* In characters. The standard's longest, a full UNB, has under 500. */
#define MAX_SERVICE_SEGMENT 1024

/* A service segment that is too long or has no terminator is SEGMENT_OTHER. Those after SEGMENT_UNZ
 * stand inside an interchange. */
typedef enum {
    SEGMENT_NONE, /* the end of the file, or a byte order mark */
    SEGMENT_UNA,
    SEGMENT_UNB,
    SEGMENT_UNZ,
    SEGMENT_UNG,
    SEGMENT_UNE,
    SEGMENT_UNH,
    SEGMENT_UNT,
    SEGMENT_OTHER,
} SegmentKind;

typedef struct {
    SegmentKind kind;
    Cursor start;
    Cursor terminator;
    Cursor end; /* after the blanks that follow */
} Segment;

/* Such as "UNB". */
const char *edifact_name(SegmentKind service);

/* The kind of the segment that has this name. */
SegmentKind edifact_kind(const char *name);

Segment edifact_segment(Input *input, Cursor at, const Notation *notation);

/* Replaces `out` with the segment, less its terminator and line breaks. */
Span edifact_content(Input *input, Segment segment, GString *out);

/* A field of such content, still escaped. */
Span edifact_field(const Notation *notation, Span content, unsigned position);

/* A component of it, unescaped. */
char *edifact_value(const Notation *notation, Span content, unsigned field, unsigned component);

/* How an interchange begins. A segment that it lacks is SEGMENT_NONE, and empty. */
typedef struct {
    Segment una;
    Segment unb;
    char advice[UNA_LENGTH + 1]; /* what UNA says or would say; empty for the usual, without UNA */
    bool has_bad_advice;
    Notation notation;
} Opening;

Opening edifact_opening(Input *input, Cursor at);

/* The notation that UNA's characters declare; the usual one for NULL or if they are unusable. */
bool edifact_read_advice(const char *advice, Notation *notation);

/* Takes the repetition separator away, unless the content of UNB names syntax version 4. */
void edifact_apply_version(Notation *notation, Span unb);

/* Passes what cannot start an interchange, such as a title, and puts marks in force. */
Cursor edifact_skip_to_interchange(Input *input, Cursor at);

/* UNH…UNT, UNG…UNE or UNB…UNZ. */
typedef struct {
    SegmentKind header;
    SegmentKind trailer;
    unsigned reference_field; /* of the header */
    const char *noun;
} Bracket;

extern const Bracket edifact_message, edifact_group, edifact_interchange;

/* What is wrong with the trailer of something that holds `count` parts, or NULL. Takes contents. */
char *edifact_check_trailer(const Bracket *bracket, const Notation *notation, Span header,
                            Span trailer, uint64_t count);

/* Appends a trailer for that header, without a terminator. */
void edifact_write_trailer(const Bracket *bracket, const Notation *notation, Span header,
                           uint64_t count, GString *out);

/* Goes through the text of one message, from its UNB. */
typedef struct {
    Opening opening;
    Segment segment;
    Span text;
    Input input;
} SegmentWalk;

void edifact_walk_start(SegmentWalk *walk, Span text);
bool edifact_walk_on(SegmentWalk *walk);

/* The CR, LF or CRLF that follows the terminator at the end of `text`, or "". */
const char *edifact_line_end(const Notation *notation, Span text);
