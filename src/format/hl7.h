/* Looks inside an HL7 v2 message whose segments end in CR; the last CR may be missing.
 * Nothing is allocated or unescaped: each result points into its argument. Parts count from 1, and
 * one that is not there is an empty span, so calls can be nested without checks. */
#pragma once

#include "util/text.h"

/* Stands for a delimiter that the message does not declare: no segment can hold it. */
#define HL7_NO_DELIMITER '\r'

#define HL7_NAME_LENGTH 3

typedef struct {
    char field;
    char component;
    char repeat;
    char escape;
    char subcomponent;
} Hl7Delimiters;

#define HL7_USUAL_DELIMITERS ((Hl7Delimiters){'|', '^', '~', '\\', '&'})

/* Whether a byte can separate fields: any ASCII punctuation. */
static inline bool hl7_is_separator(char byte)
{
    return g_ascii_ispunct(byte);
}

/* Whether `text` starts with a segment name: a capital, then two capitals or digits. */
bool hl7_starts_with_name(Span text);

/* Whether `text` starts with MSH, FHS or BHS. */
bool hl7_names_header(Span text);

/* The same, with a separator after the name. */
bool hl7_is_header(Span text);

/* The same, with the usual delimiters. */
bool hl7_is_usual_header(Span text);

/* Finds a usual header, complete up to its date, that does not start `text`. */
bool hl7_find_buried_header(Span text, size_t *offset);

/* Those declared by the header that `message` starts with; without one, the usual ones. */
Hl7Delimiters hl7_delimiters(Span message);

/* Takes the next segment, without its CR, off the front of `rest`. Skips empty ones. */
bool hl7_next_segment(Span *rest, Span *segment);

bool hl7_segment_is(Span segment, const char *name);

/* The first segment of that name. */
Span hl7_find_segment(Span message, const char *name);

/* Field 0 is the segment's name. In a header, field 1 is the separator itself. */
Span hl7_field(Span segment, Hl7Delimiters delimiters, unsigned number);

Span hl7_repeat(Span field, Hl7Delimiters delimiters, unsigned number);

/* Given a whole field, looks at its first repeat. */
Span hl7_component(Span repeat, Hl7Delimiters delimiters, unsigned number);

Span hl7_subcomponent(Span component, Hl7Delimiters delimiters, unsigned number);

/* Appends where the byte at `offset` stands, as "PID-5" or "segment 3", and none of the content. */
void hl7_name_place(Span message, size_t offset, GString *out);
