/* What HL7 and EDIFACT have in common: a segment is a name and fields, which separators cut into
 * repeats, components and perhaps subcomponents, and whose text is escaped. */
#pragma once

#include "format/hl7.h"
#include "util/error.h"

#define SEGMENT_NAME_LENGTH 3
#define MAX_PART_POSITION 999

/* Stands for a delimiter that a message does without. */
#define NO_DELIMITER (-1000)

typedef enum {
    LEVEL_FIELD,
    LEVEL_REPEAT,
    LEVEL_COMPONENT,
    LEVEL_SUBCOMPONENT,
    LEVEL_COUNT,
} Level;

/* Each delimiter is an ASCII character, or NO_DELIMITER. */
typedef struct {
    int separators[LEVEL_COUNT];
    int terminator;
    int release; /* EDIFACT's: makes text of the character after it */
    int escape;  /* HL7's: stands on both sides of a sequence */
    Level deepest;
} Notation;

static inline bool is_line_break(int character)
{
    return character == '\r' || character == '\n';
}

Notation notation_of_hl7(Hl7Delimiters delimiters);

bool notation_is_delimiter(const Notation *notation, char character);

/* Takes the next part off the front of `rest`, which after the last part has no data. */
bool notation_next_part(const Notation *notation, Level level, Span *rest, Span *part);

/* Counts from 1. One that is not there is empty. */
Span notation_part(const Notation *notation, Level level, Span whole, unsigned position);

/* Moves text from the front of `raw` to `out`, unescaped. Returns true if it stopped after an HL7
 * sequence that stands for no character; `sequence` is then what stood between the escapes. */
bool notation_take_text(const Notation *notation, Span *raw, GString *out, Span *sequence);

/* All of `raw` unescaped, with such sequences as they are. */
void notation_append_unescaped(const Notation *notation, Span raw, GString *out);
char *notation_unescape(const Notation *notation, Span raw);

/* Appends `text` escaped. Fails if the notation has no way to write one of its characters. */
MUST_CHECK bool notation_escape(const Notation *notation, Span text, GString *out);

/* Such as TDT-8.1. A position that the path leaves out is 0. */
typedef struct {
    char segment[SEGMENT_NAME_LENGTH + 1];
    unsigned positions[LEVEL_COUNT];
} FieldPath;

bool field_path_parse(const char *text, Level deepest, FieldPath *path);

/* Appends to `values` what the path names in each repeat of `field`, unescaped. Where it stops
 * short of a component, that is the first one, and then the whole. */
void field_path_read(const FieldPath *path, const Notation *notation, Span field,
                     GPtrArray *values);

/* Takes a position from 1 up, in plain digits, off the front of `*text`; or returns 0. One that is
 * too large comes back as some number over MAX_PART_POSITION. */
unsigned take_part_position(const char **text);
