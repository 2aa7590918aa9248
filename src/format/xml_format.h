/* The XML entry of the format table, and its parts. format.h has their contracts. */
#pragma once

#include "format/input.h"

extern const Format xml_format;

/* A Cut. The text is the file's own bytes, less a byte order mark and any blanks before the XML
 * declaration. Under a mark it is UTF-8, and the declaration is made to agree. */
bool xml_cut_file(Input *input, Cursor *at, Sink out);

/* The name of the encoding in the XML declaration that `text` starts with, or an empty span. */
Span xml_declared_encoding(Span text);

bool xml_check_path(const char *path, GError **error);
void xml_read_field(Message *message, const char *path, GPtrArray *values);

/* The next element in document order, or NULL. */
xmlNode *xml_next_element(xmlNode *element);

/* Appends `element` and all that it holds, in UTF-8 and with no declaration. */
bool xml_append_element(GString *out, xmlNode *element);
