/* The HL7 entry of the format table, and its parts. format.h has their contracts. */
#pragma once

#include "format/input.h"

extern const Format hl7_format;

Survey hl7_survey(int fd, const ReadOptions *options, GError **why);

Reader *hl7_open(int fd, Position from, const ReadOptions *options);
bool hl7_next(Reader *reader, Message **message, GError **error);
void hl7_close(Reader *reader);
bool hl7_copy(int fd, Position start, Sink out, GError **error);

bool hl7_write_rejected(const Rejection *rejection, Sink out, GError **error);

bool hl7_check_path(const char *text, GError **error);
void hl7_read_field(Message *message, const char *path_text, GPtrArray *values);

/* Sets the charset of a message that was read under `mark`, and its fault if it has none yet and
 * does not decode. Returns the text in UTF-8 (perhaps only its first megabyte, in `scratch`), or
 * failing that as it is. */
Span hl7_decode(Message *message, Mark mark, const char *default_charset, GString *scratch);

/* The charset in which to write `changed` so that it agrees with its MSH-18; NULL for UTF-8 and for
 * pure ASCII. Both texts are UTF-8, and `original` is the message's. */
const char *hl7_charset_after_change(const Message *message, Span original, Span changed);

/* Sets the labels from what hl7_decode() returned. */
void hl7_label(Message *message, Span text);
