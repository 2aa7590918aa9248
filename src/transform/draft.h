/* An HL7 message in UTF-8 while it is being changed. Its segments point into the text that it was
 * opened on until they are replaced, and every span stays good until draft_compact(). */
#pragma once

#include "format/hl7.h"

/* What all the rules together may add to one message. */
#define DRAFT_MAX_GROWTH_MB 16

/* The segments from `start` up to, but without, `end`. */
typedef struct {
    size_t start;
    size_t end;
} Range;

typedef struct {
    GArray *segments; /* of Span, without their CR */
    Hl7Delimiters delimiters;
    GString *scratch; /* where a new segment is put together */

    /* Why it cannot be changed as asked, or NULL. Once this is set, nothing more is stored. */
    const char *trouble;

    size_t size;
    size_t max_size;
    GStringChunk *store;
    size_t stored;
} Draft;

void draft_open(Draft *draft, Span text);
void draft_clear(Draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

GString *draft_text(const Draft *draft);

static inline Range draft_all(const Draft *draft)
{
    return (Range){0, draft->segments->len};
}

static inline Span draft_segment(const Draft *draft, size_t index)
{
    return g_array_index(draft->segments, Span, index);
}

/* Only the first three bytes of `name` count. */
static inline bool draft_segment_is(const Draft *draft, size_t index, const char *name)
{
    Span segment = draft_segment(draft, index);
    return segment.length >= HL7_NAME_LENGTH && memcmp(segment.data, name, HL7_NAME_LENGTH) == 0 &&
           (segment.length == HL7_NAME_LENGTH ||
            segment.data[HL7_NAME_LENGTH] == draft->delimiters.field);
}

/* Finds the next segment of that name, and takes all up to and with it off the front of `rest`. */
bool draft_next(const Draft *draft, Range *rest, const char *name, size_t *index);

/* The first of that name; empty if there is none. */
Span draft_find(const Draft *draft, Range within, const char *name);

/* Of the field's first repeat, with all its subcomponents. */
Span draft_component(const Draft *draft, Span segment, unsigned field, unsigned component);

/* Whether `more` bytes can be added. If not, sets `trouble`. */
bool draft_has_room(Draft *draft, size_t more);

/* Copies `text` into the draft's memory. */
Span draft_keep(Draft *draft, Span text);

void draft_replace(Draft *draft, size_t index, Span segment);

/* Replaces `part`, which lies inside that segment. `text` must not be in `scratch`. */
void draft_splice(Draft *draft, size_t index, Span part, Span text);

typedef struct {
    size_t before; /* the index of the segment that is to follow it */
    Span segment;  /* from draft_keep() */
} Addition;

/* Takes an array of Addition, in order. */
void draft_insert(Draft *draft, const GArray *additions);

/* Leaves the places of all other segments as they are, until draft_compact(). */
void draft_remove(Draft *draft, Range range);

/* Closes the gaps that removals left, and frees replaced segments once they add up. */
void draft_compact(Draft *draft);

/* Appends one of the draft's delimiters `count` times; sets `trouble` if it is not declared. */
void draft_write_delimiter(Draft *draft, GString *out, char delimiter, size_t count);

/* Appends an escape sequence such as \T\. */
void draft_write_escape(Draft *draft, GString *out, const char *code);

typedef enum {
    WORDING_HL7,       /* |^~\& stand for the message's own delimiters */
    WORDING_ONE_FIELD, /* the same, but | is text */
    WORDING_VERBATIM,  /* they stand for themselves */
} Wording;

/* Text from outside the message, as it must be written there. Line ends, other controls and bytes
 * that are not UTF-8 become \Xnn\, so that it stays inside its segment. */
Span draft_adopt(Draft *draft, Span text, Wording wording);
