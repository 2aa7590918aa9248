/* The EDIFACT entry of the format table, and its parts. format.h has their contracts. */
#pragma once

#include "format/edifact.h"

#define EDIFACT_XML_ROOT "EDIFACT"

/* A Position has 35 bits for its offset. */
#define EDIFACT_MAX_FILE_SIZE (UINT64_C(1) << 35)

extern const Format edifact_format;

Survey edifact_survey(int fd, const ReadOptions *options, GError **why);

Reader *edifact_open(int fd, Position from, const ReadOptions *options);
bool edifact_next(Reader *reader, Message **message, GError **error);
void edifact_close(Reader *reader);
bool edifact_copy(int fd, Position start, Sink out, GError **error);

/* iconv's name for what the content of UNB declares; NULL for UTF-8. */
const char *edifact_charset(const Notation *notation, Span unb);

/* Sets the charset of a message, and its fault if it has none yet and does not decode. Text that
 * was read under a `mark` is put into the charset that UNB declares, which its receiver will go by.
 */
void edifact_decode(Message *message, const Notation *notation, Span unb, Mark mark);

/* Sets the labels from the content of UNH. */
void edifact_label(Message *message, const Notation *notation, Span unh);

xmlDoc *edifact_to_xml(const Message *message, GError **error);
Message *edifact_from_xml(xmlDoc *tree, GError **error);
