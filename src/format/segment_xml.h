/* Segments as XML and back: what the forms of HL7 and EDIFACT share. doc/routing.md describes them.
 * All text here is UTF-8, and no error holds any of it. */
#pragma once

#include "format/format.h"
#include "format/notation.h"

/* An element takes some 200 bytes of memory, and can stand for a single byte of a message. */
#define MAX_FORM_ELEMENTS 1000000

/* Makes a tree, a segment at a time. */
typedef struct {
    const Notation *notation;
    xmlDoc *tree;
    xmlNode *root;
    size_t segments;
    size_t elements;
    GString *text;
    GString *scratch;
} FormBuilder;

FormBuilder form_builder_start(const char *root, const Notation *notation);
void form_builder_clear(FormBuilder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FormBuilder, form_builder_clear)

/* `segment` has no terminator. With `declares_delimiters`, it is read as an MSH. */
bool form_add_segment(FormBuilder *builder, Span segment, bool declares_delimiters, GError **error);

/* Writes the segments of a tree. */
typedef struct {
    const Notation *notation;
    GString *out;
    size_t segments; /* how many have been begun */
} FormWriter;

/* The root's first segment. Fails unless the root is called `root` and holds only segments, of
 * which the first is called `first`. */
xmlNode *form_first_segment(xmlDoc *tree, const char *root, const char *first, GError **error);

/* Appends it without a terminator. Leaves out its first `written` fields and its name, unless that
 * is 0. */
bool form_write_segment(FormWriter *writer, xmlNode *segment, unsigned written, GError **error);

static inline bool form_is(const xmlNode *element, const char *name)
{
    return element && strcmp((const char *)element->name, name) == 0;
}

/* An attribute's value, or without a name the element's text; NULL if either is missing. */
char *form_value(const xmlNode *element, const char *attribute);

/* As message_as_utf8(), but a message with a fault has no form. */
bool form_text_of(const Message *message, GString *scratch, Span *text, GError **error);

/* Returns `message`, or frees it and fails with its fault. */
Message *form_unless_faulty(Message *message, GError **error);
