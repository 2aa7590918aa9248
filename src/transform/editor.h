/* An HL7 message in UTF-8 while it is being changed. Its segments point into the text that it was
 * opened on until they are replaced, and every span stays good until editor_compact(). */
#pragma once

#include "format/hl7.h"

/* What all the rules together may add to one message. */
#define EDITOR_MAX_GROWTH_MB 16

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
} Editor;

void editor_open(Editor *editor, Span text);
void editor_clear(Editor *editor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Editor, editor_clear)

GString *editor_text(const Editor *editor);

static inline Range editor_all(const Editor *editor)
{
    return (Range){0, editor->segments->len};
}

static inline Span editor_segment(const Editor *editor, size_t index)
{
    return g_array_index(editor->segments, Span, index);
}

/* Only the first three bytes of `name` count. */
static inline bool editor_segment_is(const Editor *editor, size_t index, const char *name)
{
    Span segment = editor_segment(editor, index);
    return segment.length >= HL7_NAME_LENGTH && memcmp(segment.data, name, HL7_NAME_LENGTH) == 0 &&
           (segment.length == HL7_NAME_LENGTH ||
            segment.data[HL7_NAME_LENGTH] == editor->delimiters.field);
}

/* Finds the next segment of that name, and takes all up to and with it off the front of `rest`. */
bool editor_next(const Editor *editor, Range *rest, const char *name, size_t *index);

/* The first of that name; empty if there is none. */
Span editor_find(const Editor *editor, Range within, const char *name);

/* Of the field's first repeat, with all its subcomponents. */
Span editor_component(const Editor *editor, Span segment, unsigned field, unsigned component);

/* Whether `more` bytes can be added. If not, sets `trouble`. */
bool editor_has_room(Editor *editor, size_t more);

/* Copies `text` into the editor's memory. */
Span editor_keep(Editor *editor, Span text);

void editor_replace(Editor *editor, size_t index, Span segment);

/* Replaces `part`, which lies inside that segment. `text` must not be in `scratch`. */
void editor_splice(Editor *editor, size_t index, Span part, Span text);

typedef struct {
    size_t before; /* the index of the segment that is to follow it */
    Span segment;  /* from editor_keep() */
} Addition;

/* Takes an array of Addition, in order. */
void editor_insert(Editor *editor, const GArray *additions);

/* Leaves the places of all other segments as they are, until editor_compact(). */
void editor_remove(Editor *editor, Range range);

/* Closes the gaps that removals left, and frees replaced segments once they add up. */
void editor_compact(Editor *editor);

/* Appends one of the message's delimiters `count` times; sets `trouble` if it is not declared. */
void editor_write_delimiter(Editor *editor, GString *out, char delimiter, size_t count);

/* Appends an escape sequence such as \T\. */
void editor_write_escape(Editor *editor, GString *out, const char *code);

typedef enum {
    WORDING_HL7,       /* |^~\& stand for the message's own delimiters */
    WORDING_ONE_FIELD, /* the same, but | is text */
    WORDING_VERBATIM,  /* they stand for themselves */
} Wording;

/* Text from outside the message, as it must be written there. Line ends, other controls and bytes
 * that are not UTF-8 become \Xnn\, so that it stays inside its segment. */
Span editor_adopt(Editor *editor, Span text, Wording wording);
